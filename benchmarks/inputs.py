"""Each format and packing, and shapes that nothing was tuned on."""

import html
import io
import itertools
import json
import os
import shutil
import timeit
from unittest import mock

import fsspec
import numpy as np
import pandas as pd
from PIL import Image

import dla_store
from benchmarks import data
from benchmarks.main_job import plain_photos, plain_text
from benchmarks.measure import against, call, row, under_release
from dla_store.ingestion.photos.decode import decode
from tests import plain, servers
from tests.helpers import saved, write


def _sentences(document):
    return (document[start : start + 20] for start in range(0, len(document), 20))


def _bnc(documents):
    word = '<w c5="NN1" hw="{0}" pos="SUBST">{0} </w>'.format
    text = (
        f"<s n='1'>{''.join(map(word, map(html.escape, s)))}<c c5='PUN'>.</c></s>\n"
        for d in documents
        for s in _sentences(d)
    )
    return f"<bncDoc><wtext>{''.join(text)}</wtext></bncDoc>"


def _conllu(documents):
    def sentence(words):
        return "".join(
            f"{n}\t{w}\t{w}\tNOUN\tNN\t_\t0\troot\t_\t_\n" for n, w in enumerate(words, 1)
        )

    return "".join("# newdoc\n" + "\n".join(map(sentence, _sentences(d))) + "\n" for d in documents)


def _chat(documents):
    lines = (f"*MOT:\t{' '.join(s)} .\n" for d in documents for s in _sentences(d))
    return f"@UTF8\n@Begin\n@Participants:\tMOT Mother\n{''.join(lines)}@End\n"


WRITERS = {
    "text.txt": lambda documents: "\n\n".join(map(" ".join, documents)),
    "bnc.xml": _bnc,
    "ud.conllu": _conllu,
    "chat.cha": _chat,
    "wiki_00": lambda documents: "".join(
        f'<doc id="1">\n{" ".join(d)}\n</doc>\n' for d in documents
    ),
    "lines.jsonl": lambda documents: "".join(
        json.dumps({"text": " ".join(d)}) + "\n" for d in documents
    ),
    "table.parquet": lambda documents: pd.DataFrame(
        {"text": map(" ".join, documents)}
    ).to_parquet(),
}


def nltk_bnc(folder):
    import nltk
    from nltk.corpus.reader.bnc import BNCCorpusReader

    nltk.data.path.append(str(folder))
    len(BNCCorpusReader(str(folder), r".*\.xml", lazy=False).words(stem=True))


def formats():
    documents = list(plain.documents(data.real_texts()[0].decode()))
    n_tokens = sum(map(len, documents))
    for name, writer in WRITERS.items():
        folder = data.fresh("format")
        for part in range(16):
            write(folder / f"{part}/{name}", writer(documents[part::16]))
        ours = call(dla_store.ingest, data.fresh("f.zarr"), corpus=folder)
        yield row(
            f"{name}, {n_tokens:,} tokens", ours, f"{n_tokens / ours.cpu / 1e6:.1f} M a CPU second"
        )
        if name == "bnc.xml":
            yield against("  beside NLTK's reader", ours, call(nltk_bnc, folder), "3x")


def packings():
    photos = data.warm(data.photos(200))
    folder = call(dla_store.ingest, data.fresh("f.zarr"), images=photos)
    for kind in ("zip", "tar"):
        archive = shutil.make_archive(data.fresh("packed"), kind, photos)
        ours = call(dla_store.ingest, data.fresh("f.zarr"), images=archive)
        yield against(f"10,000 photos in a {kind}, beside a folder", ours, folder, "0.8x", "wall")
    grain = np.random.default_rng(0).normal(0, 2, (4000, 6000, 1)).astype(np.float32)
    pixels = (np.asarray(data.real_photos()[0][0].resize((6000, 4000))) + grain).clip(0, 255)
    content = saved(Image.fromarray(pixels.astype(np.uint8)), "JPEG", quality=90)

    def in_full():
        return Image.open(io.BytesIO(content)).convert("RGB").thumbnail((128, 128))

    ours, full = (min(timeit.repeat(f, number=1)) for f in (lambda: decode(content), in_full))
    yield (
        f"a 24-megapixel JPEG of {len(content) / 1e6:.1f} MB: {ours:.3f} s, {full / ours:.1f}x a "
        "full decode; target 4x"
    )


def _small_files(folder):
    lines = (line for text in data.real_texts() for line in text.split(b"\n") if len(line) > 200)
    for number, line in enumerate(itertools.islice(lines, 100_000)):
        write(folder / f"{number}.txt", line)


def _one_line(folder):
    write(
        folder / "text8",
        b" ".join(b" ".join(data.real_texts()[:6]).split())[:100_000_000].rpartition(b" ")[0],
    )


def _large_vocabulary(folder):
    """One token in ten is new."""
    words = b" ".join(data.real_texts()[:6]).split()
    words[::10] = [b"%sq%x" % (word, n) for n, word in enumerate(words[::10])]
    write(folder / "a.txt", b" ".join(words))


def _beside_plain(name, make, target=""):
    folder = data.warm(data.kept(make.__name__, make))
    ours = call(dla_store.ingest, data.fresh("f.zarr"), corpus=folder, words=data.word_list())
    theirs = call(plain_text, folder, data.words())
    yield against(name, ours, theirs, target)


def small_files():
    return _beside_plain("100,000 small files", _small_files, "1x")


def shapes():
    yield from _beside_plain("one 100 MB line", _one_line)
    yield from _beside_plain("2 million distinct forms", _large_vocabulary)
    photos = {
        "660 words of 5 photos": (660, 5, data.PAPER_SIZE),
        "20 words of 500 photos": (20, 500, data.PAPER_SIZE),
        "200 photos of 6 megapixels": (20, 10, (3000, 2000)),
    }
    for name, shape in photos.items():
        folder = data.warm(data.photos(*shape))
        ours = call(
            dla_store.ingest,
            data.fresh("f.zarr"),
            images=folder,
            images_per_word=shape[1],
            keep_duplicates=True,
        )
        yield against(name, ours, call(plain_photos, folder, 4) * 4)


def _norms(path):
    """As large as the published concreteness norms."""
    ratings = np.random.default_rng(0).uniform(1, 5, (40_000, 5)).round(2)
    table = pd.DataFrame(ratings, [f"word{n}" for n in range(len(ratings))]).add_prefix("norm")
    table.assign(category="animal").to_csv(path, index_label="word")


def _word_vectors(path):
    """As fastText's, with the listed words last."""
    words = [*(f"word{n}" for n in range(100_000)), *data.words()]
    rows = np.random.default_rng(0).normal(size=(1000, 300))
    lines = itertools.cycle(" ".join(f"{value:.4f}" for value in own) for own in rows)
    entries = (f"{word} {line}\n" for word, line in zip(words, lines, strict=False))
    write(path, f"{len(words)} 300\n{''.join(entries)}")


def release():
    """Each kind of input, beside release 0.1."""
    words, vectors = data.word_list(), data.kept("vectors.vec", _word_vectors)
    inputs = {
        "a word list of 40,000 rows": {"words": data.kept("norms.csv", _norms)},
        "100,000 word vectors": {"words": words, "word_vectors": {"v": vectors}},
        "20 million tokens": {"words": words, "corpus": data.warm(data.corpus(20_000_000))},
        "5,000 photos": {"images": data.warm(data.photos(100))},
    }
    dla_store.demo(data.fresh("demo"))  # kernels compile once for an installation
    for name, options in inputs.items():
        ours = call(dla_store.ingest, data.fresh("f.zarr"), **options)
        with under_release():
            theirs = call(dla_store.ingest, data.fresh("f.zarr"), **options)
        yield against(name, ours, theirs, "1x")


def bare_fetch(url):
    """Every file at once, and nothing done with them."""
    bucket = fsspec.filesystem("s3")
    bucket.cat(bucket.find(url))


def distant_photos():
    return _distant("images", data.photos(200))


def distant_corpus():
    return _distant("corpus", data.corpus())


def _distant(option, folder):
    """An input on MinIO, behind a round trip of 20 ms, beside a download and then an ingest."""
    minio = servers.Minio(data.fresh("minio"))
    minio.start()
    try:
        with (
            servers.Distant(minio.port, 0.02) as proxy,
            mock.patch.dict(os.environ, minio.environment, AWS_ENDPOINT_URL=proxy.url),
        ):
            url = f"s3://studies/{option}"
            fsspec.filesystem("s3", skip_instance_cache=True).put(f"{folder}/", url, recursive=True)
            ours, local = (
                call(dla_store.ingest, data.fresh("f.zarr"), **{option: place})
                for place in (url, folder)
            )
            both = call(bare_fetch, url) + local
            yield against(f"--{option} on a distant S3", ours, both, "1x", "wall")
    finally:
        minio.stop()


def run():
    for part in (release, formats, packings, small_files, shapes, distant_photos, distant_corpus):
        yield from part()
