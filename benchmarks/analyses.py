"""Statistics, measures and learners at the paper's size, beside plain versions and peers."""

import itertools

import numpy as np

import dla_store
from benchmarks import data
from benchmarks.measure import against, call, cli, row
from dla_store.core.distances import tiles
from dla_store.ingestion.wordnet import hierarchy
from dla_store.ingestion.wordnet.database import open_wordnet
from dla_store.stored.measures import hypernyms
from tests.helpers import REAL, matrices, read


def _cube(store):
    roots = np.sqrt(np.nan_to_num(read(store, "histograms/colour")["histogram"].values))
    cube = roots.reshape(-1, 11) @ roots.reshape(-1, 11).T
    return (np.subtract(1, cube, out=cube).reshape(*roots.shape[:2], *roots.shape[:2]),)


def masked_minimum(cube):
    """One replicate of one feature, a word at a time so that no copy of the cube is made."""
    n_words, n_photos = cube.shape[:2]
    copies = np.random.default_rng(0).multinomial(n_photos, [1 / n_photos] * n_photos, n_words)
    barred = np.where(copies > 0, np.float32(0), np.float32(np.inf))
    return [
        own @ (block + barred).min(axis=2) / n_photos
        for own, block in zip(copies, cube, strict=True)
    ]


def _senses():
    wordnet = open_wordnet(str(REAL / "wordnet.zip"))
    hypernyms.subtree_counts(wordnet, 1)
    senses = [wordnet.synsets(word, "n") for word in data.words()]
    hypernyms.path_lengths(wordnet, senses[:2])(slice(0, 2), slice(0, 2))
    hierarchy.parents(wordnet)
    for sense in itertools.chain(*senses):
        sense.hypernym_paths()
    return wordnet, senses


def our_measure(wordnet, senses, name):
    measure = {"pth": hypernyms.path_lengths, "jcs": hypernyms.jiang_conrath}[name]
    tiles.whole(name, measure(wordnet, senses), len(senses))


def nltk_measure(wordnet, senses, name):
    """One pair of words in fifty."""
    counts = {
        "n": {**hypernyms.subtree_counts(wordnet, 1), 0: hypernyms.subtree_counts(wordnet, 1)[1740]}
    }
    for ours, theirs in list(itertools.combinations(senses, 2))[::50]:
        for a, b in itertools.product(ours, theirs):
            a.shortest_path_distance(b) if name == "pth" else a.jcn_similarity(b, counts)


def _rdms(store):
    import rsatoolbox

    words, (look,) = matrices(store, ["texton"])
    return rsatoolbox.model.ModelFixed(
        "dst", rsatoolbox.rdm.RDMs(words[None])
    ), rsatoolbox.rdm.RDMs(look[None])


def rsatoolbox_bootstrap(model, rdms):
    from rsatoolbox.inference import eval_bootstrap_pattern

    eval_bootstrap_pattern(model, rdms, method="corr", N=100, boot_noise_ceil=False)


def statistics():
    store = data.paper_store()
    masked = call(masked_minimum, store, prepare=_cube) * 2000
    yield against(
        "the paper's bootstrap, two features",
        cli("bootstrap", store, resample="words,images,trials"),
        masked,
        "60x",
    )
    theirs = call(rsatoolbox_bootstrap, store, prepare=_rdms) * 10
    ours = call(
        dla_store.align,
        store,
        features="texton",
        scores="rsa_pearson",
        replicates=1000,
        permutations=1,
    )
    yield against("1,000 replicates of Pearson RSA", ours, theirs, "5x")


def conditions():
    store = data.paper_store()
    for name in ("pth", "jcs"):
        ours, theirs = (call(f, prepare=_senses, name=name) for f in (our_measure, nltk_measure))
        yield against(name, ours, theirs * 50, "20x")
    measures = "dst,pth,jcs,vec,ngd,ort"
    yield row("six word measures", cli("distances", store, measure=measures))
    parts = {"features": "colour,texton,colour+texton", "algorithm": "mirroring,proxy,foil"}
    yield row(
        "the 54 conditions", cli("evaluate", store, measure=measures, **parts), "target 150 CPU s"
    )
    yield row("the ridge curve", cli("evaluate", store, algorithm="ridge"), "target 60 CPU s")


def asking():
    store = data.paper_store()
    folders = sorted(data.photos().iterdir())[:3]
    yield row(
        "identify, for an unlisted word", cli("identify", store, "walrus", *folders), "target 10 s"
    )
    text = call(
        dla_store.ingest, data.fresh("text.zarr"), corpus=data.corpus(), words=data.word_list()
    )
    ours = call(dla_store.sweep, store, tokens="300k,1M,3M,10M,30M,max")
    yield against("a sweep of 6 sizes, 5 repeats", ours, text, "0.125x")


def run():
    return itertools.chain(statistics(), conditions(), asking())
