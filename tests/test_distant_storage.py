"""Inputs behind a slow network are asked for together, in large parts, and only if needed."""

import shutil

import fsspec
import pytest

import dla_store
from tests import servers
from tests.helpers import assert_same, contents, photo, remarks, saved, stored_documents, write


@pytest.fixture
def distant(s3, monkeypatch):
    with servers.Distant(s3.port, 0.05) as proxy:
        monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
        yield proxy


def uploaded(folder, distant):
    fsspec.filesystem("s3").put(f"{folder}/", "studies/in/", recursive=True)
    distant.requests.clear()
    return "s3://studies/in"


def most_at_once(distant, start):
    counts = [
        1 + sum(other.startswith(start) for other in waiting)
        for line, waiting in distant.requests
        if line.startswith(start)
    ]
    return max(counts)


@pytest.mark.parametrize("packing", ["photos", "photos.zip", "photos.csv"])
def test_photos(distant, tmp_path, packing):
    folder, rows = tmp_path / "in", ["word,path"]
    for word in range(6):
        for number in range(9):
            content = b"broken" if number == 1 else saved(photo(10 * word + number))
            write(folder / f"photos/w{word}/{number}.png", content)
            rows.append(f"w{word},photos/w{word}/{number}.png")
    write(folder / "photos.csv", "\n".join(rows))
    shutil.make_archive(folder / "photos", "zip", folder / "photos")
    for name, place in {"far": uploaded(folder, distant), "near": folder}.items():
        dla_store.ingest(tmp_path / name, images=f"{place}/{packing}", images_per_word=5)
    assert_same(contents(tmp_path / "far"), contents(tmp_path / "near"))
    assert sum("unreadable" in why for why in remarks(tmp_path / "far").values()) == 6
    assert most_at_once(distant, "GET /studies/in/photos") > 1
    looking = {"photos": "GET /studies?list-type", "photos.csv": "HEAD /studies/in/photos/"}
    if packing in looking:
        assert most_at_once(distant, looking[packing]) > 1
        read = [line for line, _ in distant.requests if line.startswith("GET /studies/in/photos/")]
        assert len(set(read)) == 36
        assert len(read) <= 48  # the broken photo's stand-in is read twice, as is a new example


def test_text(distant, tmp_path):
    for number in range(20):
        write(tmp_path / f"in/{number}.txt", f"small{number}")
    write(tmp_path / "in/large.txt", f"long{' ' * 1000}" * 9000)
    dla_store.ingest(tmp_path / "far", corpus=uploaded(tmp_path / "in", distant))
    expected = [*([f"small{number}"] for number in range(20)), ["long"] * 9000]
    assert stored_documents(tmp_path / "far") == expected
    assert most_at_once(distant, "GET /studies/in/") > 1
    assert sum(line.endswith("large.txt") for line, _ in distant.requests) <= 3


def test_a_photo_that_its_server_lacks_fails_without_showing_a_password(web, tmp_path):
    write(tmp_path / "a.png", saved(photo(0)))
    address = web.url.replace("//", "//me:secret@")
    table = write(tmp_path / "photos.csv", f"word,path\ncat,a.png\ncat,{address}/gone.png")
    with pytest.raises(OSError, match=f"{web.url}/gone.png"):
        dla_store.ingest(tmp_path / "s.zarr", images=table, min_images=1)


def test_evaluate_makes_few_requests(distant, store):
    far = uploaded(store, distant)
    for most_requests in (130, 50):  # and again, from the saved result
        distant.requests.clear()
        result = dla_store.evaluate(far, known="max")
        assert len(distant.requests) <= most_requests
        assert most_at_once(distant, "GET") > 1
    assert all(line.startswith(("GET", "HEAD")) for line, _ in distant.requests)
    assert result.equals(dla_store.evaluate(store, known="max"))
