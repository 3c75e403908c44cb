"""The main job in plain NumPy and SciPy, as an analyst would write it from the definitions.

It is the tests' oracle and the benchmarks' baseline, so it shares no code with the package. It
reads the same list of function words, and the same lemma dictionary.
"""

import math
import re
import unicodedata
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.colors import XKCD_COLORS, to_rgb
from PIL import Image, ImageOps
from scipy import ndimage, sparse
from scipy.spatial.distance import cdist
from simplemma.strategies import DictionaryLookupStrategy
from skimage.color import rgb2lab

_COALS = Path(__file__).parents[1] / "dla_store/ingestion/coals"
FUNCTION_WORDS = set((_COALS / "english_function_words.txt").read_text().split())
TERMS = [
    "black",
    "grey",
    "white",
    "red",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "pink",
    "brown",
]
TOKEN = re.compile(r"[^\W_]+(?:['-][^\W_]+)*")


def documents(text):
    text = unicodedata.normalize("NFC", text.lower()).replace("’", "'")
    for document in re.split(r"\n[ \t\r\f\v]*\n", text):
        if tokens := [token.removesuffix("'s") for token in TOKEN.findall(document)]:
            yield tokens


def number(texts):
    """The vocabulary, each token's place in it, and each token's document."""
    vocabulary = defaultdict()
    vocabulary.default_factory = vocabulary.__len__
    numbered = [
        np.array([vocabulary[token] for token in tokens], np.int32)
        for text in texts
        for tokens in documents(text)
    ]
    document = np.repeat(np.arange(len(numbered), dtype=np.int32), list(map(len, numbered)))
    return list(vocabulary), np.concatenate(numbered), document


def contexts_of(forms, tokens, n_contexts, lemmatise=True, stopwords=FUNCTION_WORDS):
    """The contexts, and each form's place among them."""
    look_up = DictionaryLookupStrategy().get_lemma
    lemmas = [(look_up(form, "en") or form).lower() if lemmatise else form for form in forms]
    lemmas = [
        None if form in stopwords or lemma in stopwords or form[0].isdigit() else lemma
        for form, lemma in zip(forms, lemmas, strict=True)
    ]
    totals = defaultdict(int)
    for lemma, count in zip(
        lemmas, np.bincount(tokens, minlength=len(forms)).tolist(), strict=True
    ):
        if lemma and count:
            totals[lemma] += count
    contexts = sorted(totals, key=lambda lemma: (-totals[lemma], lemma))[:n_contexts]
    place = {lemma: index for index, lemma in enumerate(contexts)}
    return contexts, np.array([place.get(lemma, -1) for lemma in lemmas], np.int32)


def count(rows, columns, document, shape):
    """Weighted counts, and the contexts' totals over every word, from tokens' rows and columns."""
    counts, totals = sparse.csr_array(shape, dtype=np.int64), np.zeros(shape[1], np.int64)
    for distance in range(1, 5):
        together = document[distance:] == document[:-distance]
        ahead, behind = slice(distance, None), slice(None, -distance)
        for word, context in ((ahead, behind), (behind, ahead)):
            counted = together & (columns[context] >= 0)
            totals += (5 - distance) * np.bincount(columns[context][counted], minlength=shape[1])
            counted &= rows[word] >= 0
            cells = rows[word][counted], columns[context][counted]
            counts += sparse.coo_array((np.full(len(cells[0]), 5 - distance), cells), shape).tocsr()
    return counts.toarray(), totals


def coals(counts, totals):
    w, c, t = counts.astype(float), totals.astype(float), float(totals.sum())
    r = w.sum(axis=1, keepdims=True)
    spread = np.sqrt(r * (t - r) * c * (t - c))
    correlation = np.divide(t * w - r * c, spread, out=np.zeros_like(w), where=spread > 0)
    return np.sqrt(np.maximum(correlation, 0))


def numbered_to_coals(forms, tokens, document, words, n_contexts=14_000, **rules):
    """Listed words collect their own spelling and a regular plural."""
    contexts, column_of = contexts_of(forms, tokens, n_contexts, **rules)
    row = {}
    if rules.get("lemmatise", True):
        row = {
            word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s"): i
            for i, word in enumerate(words)
        }
    row |= {word: i for i, word in enumerate(words)}
    rows = np.array([row.get(form, -1) for form in forms], np.int32)[tokens]
    counts, totals = count(rows, column_of[tokens], document, (len(words), len(contexts)))
    return {
        "contexts": contexts,
        "counts": counts,
        "totals": totals,
        "frequency": np.bincount(rows[rows >= 0], minlength=len(words)),
        "vectors": coals(counts, totals),
    }


def text_to_coals(texts, words, n_contexts=14_000, **rules):
    return numbered_to_coals(*number(texts), words, n_contexts, **rules)


def colour_table():
    centres = (np.arange(32) + 0.5) / 32
    grid = rgb2lab(np.stack(np.meshgrid(centres, centres, centres, indexing="ij"), axis=-1))
    votes = []
    for term in TERMS:
        named = [
            to_rgb(code) for name, code in XKCD_COLORS.items() if re.search(f"[: ]{term}$", name)
        ]
        squares = cdist(grid.reshape(-1, 3), rgb2lab(np.array(named)), "sqeuclidean")
        votes.append(np.exp(-squares / 200).sum(axis=1) / np.sqrt(len(named)))
    return np.argmax(votes, axis=0).reshape(32, 32, 32)


def obifs(grey, sigma, epsilon):
    def s(dx, dy):
        filtered = ndimage.gaussian_filter(grey, sigma, (dy, dx), mode="nearest", truncate=5)
        return sigma ** (dx + dy) * filtered

    x, y, xx, xy, yy = s(1, 0), s(0, 1), s(2, 0), s(1, 1), s(0, 2)
    lap, gamma = xx + yy, np.sqrt((xx - yy) ** 2 + 4 * xy**2)
    lines = [(gamma + lap) / np.sqrt(2), (gamma - lap) / np.sqrt(2)]
    kind = np.argmax(
        [epsilon * s(0, 0), 2 * np.sqrt(x**2 + y**2), lap, -lap, *lines, gamma], axis=0
    )
    direction = np.round(np.arctan2(y, x) / (np.pi / 4)).astype(int) % 8
    orientation = np.round(np.arctan2(2 * xy, xx - yy) / (np.pi / 2)).astype(int) % 4
    first = np.array([0, 1, 9, 10, 11, 15, 19])[kind]
    return first + direction * (kind == 1) + orientation * (kind >= 4)


def histograms(file, table, sigmas=(1, 2), epsilon=0.05):
    with Image.open(file) as opened:
        image = ImageOps.exif_transpose(opened).convert("RGB")
    image.thumbnail((128, 128))
    red, green, blue = np.moveaxis(np.asarray(image) // 8, 2, 0)
    grey = np.asarray(image.convert("L")) / 255
    fine, coarse = (obifs(grey, sigma, epsilon) for sigma in sigmas)
    return (
        np.bincount(table[red, green, blue].ravel(), minlength=11) / grey.size,
        np.bincount((23 * fine + coarse).ravel(), minlength=529) / grey.size,
    )


def nearest(sets):
    """For each word, its photos' expected distances to the closest of m photos of each word."""
    roots = [np.sqrt(histograms) for histograms in sets]
    everyone, ends = np.concatenate(roots), np.cumsum([len(each) for each in roots])
    m = min(map(len, sets))
    weights = {
        n: np.array([math.comb(n - j, m - 1) / math.comb(n, m) for j in range(1, n + 1)])
        for n in set(map(len, sets))
    }
    for ours in roots:
        distances = 1 - ours @ everyone.T
        if len(weights) == 1:
            yield distances.reshape(len(ours), len(sets), m).min(axis=2)
        else:
            blocks = np.split(distances, ends[:-1], axis=1)
            yield np.array([np.sort(block, axis=1) @ weights[block.shape[1]] for block in blocks]).T


def appearance(sets):
    one_way = np.array([rows.mean(axis=0) for rows in nearest(sets)])
    distance = (one_way + one_way.T) / 2
    np.fill_diagonal(distance, 0)
    return distance


def standardised(rows):
    is_constant = np.ptp(rows, axis=-1, keepdims=True) <= 1e-6 * np.abs(rows).max(
        axis=-1, keepdims=True
    )
    centred = rows - rows.mean(axis=-1, keepdims=True)
    lengths = np.sqrt(np.einsum("...k,...k->...", centred, centred))[..., None]
    return centred / np.where(is_constant, np.inf, lengths)


def mirroring(words, looks, candidates, known):
    """Scores by task, feature, trial and candidate."""
    cells = candidates[:, :, None], known[:, None, :]
    w = standardised(words[cells].astype(float))
    scores = []
    for look in looks:
        a = standardised(look[cells].astype(float))
        scores.append([np.einsum("tk,tck->tc", w[:, 0], a), np.einsum("tck,tk->tc", w, a[:, 0])])
    return np.swapaxes(scores, 0, 1)


def credit(scores):
    """By task and trial."""
    ordered = np.sort(scores, axis=-1)
    wins = scores >= ordered[..., -1:] - 1e-9
    margin = ordered[..., -1] - ordered[..., -2]
    decides = margin >= margin.max(axis=1, keepdims=True) - 1e-9
    return (wins[..., 0] / wins.sum(axis=-1) * decides).sum(axis=1) / decides.sum(axis=1)


def sampled_accuracy(words, looks, known, rivals, n_trials, rng, batch=2000):
    earned = []
    for start in range(0, n_trials, batch):
        orders = np.tile(np.arange(len(words)), (min(batch, n_trials - start), 1))
        drawn = rng.permuted(orders, axis=1)[:, : known + rivals + 1]
        earned.append(
            credit(mirroring(words, looks, drawn[:, : rivals + 1], drawn[:, rivals + 1 :]))
        )
    return np.concatenate(earned, axis=1).mean(axis=1)


def literal_credit(words, looks, slots=None, score=mirroring):
    """Every trial at `max`, one by one: the correct word's slot, and its credit by task."""
    slots = np.arange(len(words)) if slots is None else slots
    for place, correct in enumerate(slots):
        for rival in slots[slots != correct]:
            known = slots[(slots != correct) & (slots != rival)]
            yield (
                place,
                credit(score(words, looks, np.array([[correct, rival]]), known[None]))[:, 0],
            )


def exact_accuracy(words, looks):
    """Every trial at `max`, from matrix products."""
    n = len(words) - 2

    def moments(matrix):
        sums = matrix.sum(axis=1, keepdims=True) - matrix
        squares = (matrix**2).sum(axis=1, keepdims=True) - matrix**2
        return sums, np.sqrt(np.abs(squares - sums**2 / n))

    w = words.astype(float)
    w_sums, w_spread = moments(w)
    scores = []
    for a in (look.astype(float) for look in looks):
        a_sums, a_spread = moments(a)
        own = ((w * a).sum(axis=1, keepdims=True) - w * a - w_sums * a_sums / n) / (
            w_spread * a_spread
        )
        crossed = (w @ a.T - w_sums * a_sums.T / n) / (w_spread * a_spread.T)
        pairs = ~np.eye(len(w), dtype=bool)
        scores.append(
            [np.stack([own[pairs], rival[pairs]], axis=-1) for rival in (crossed, crossed.T)]
        )
    return credit(np.swapaxes(scores, 0, 1)).mean(axis=1)


def curve(words, looks, n_trials=100_000):
    rng, most = np.random.default_rng(0), len(words) - 2
    sizes = [2**power for power in range(1, 20) if 2**power < most]
    points = {known: sampled_accuracy(words, looks, known, 1, n_trials, rng) for known in sizes}
    return points | {most: exact_accuracy(words, looks)}
