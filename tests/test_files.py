"""Files are found and fetched from archives, busy servers and other systems' paths."""

import gzip
import http.server
import shutil
import threading

import fsspec
import pytest

import dla_store
from dla_store import InputError
from dla_store.ingestion.files import fetching
from dla_store.ingestion.files import file as files
from dla_store.ingestion.files.archives import expand
from dla_store.ingestion.files.fetching import FetchError
from dla_store.ingestion.files.file import zstd
from dla_store.ingestion.files.listing import is_clutter, list_files, one_file
from dla_store.urls import absolute
from tests.helpers import documents_of, write


@pytest.fixture(autouse=True)
def _brief_pauses(monkeypatch):
    monkeypatch.setattr(fetching, "PAUSES", (0.001,) * len(fetching.PAUSES))


@pytest.fixture
def busy(tmp_path):
    """Serves a folder, but answers with `statuses` first. As a proxy, it serves the same."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def send_head(self):
            server.requests.append(self.path)
            if server.statuses and (status := server.statuses.pop(0)) != 200:
                return self.send_error(status)
            self.directory, self.path = str(server.folder), self.path.removeprefix(server.url)
            return super().send_head()

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.statuses, server.requests = tmp_path / "web", [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        write(server.folder / "texts/a.txt", "the otter")
        write(server.folder / "texts/b.txt", "a crab")
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("answered", range(7))
def test_a_busy_server_is_asked_again(busy, status, answered):
    busy.statuses = [200] * answered + [status] * 3
    found = list_files(f"{busy.url}/texts/*.txt")
    assert [file.read(99) for file in found] == [b"the otter", b"a crab"]
    assert not busy.statuses


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_refusal_is_not_a_missing_file(busy, status):
    with pytest.raises(InputError, match="does not exist"):
        one_file(f"{busy.url}/absent.txt")
    busy.statuses = [status] * 99
    with pytest.raises(FetchError, match=f"a.txt cannot be read: the server answered {status}"):
        one_file(f"{busy.url}/texts/a.txt")


@pytest.mark.parametrize("folder", ["texts", "texts/", "", "v1.0"])
def test_an_index_page_is_not_a_corpus(busy, folder):
    write(busy.folder / "v1.0/a.txt", "the otter")
    with pytest.raises(InputError, match="a web page"):
        documents_of(f"{busy.url}/{folder}")


def test_the_proxy_is_used(busy, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", busy.url)
    fsspec.get_filesystem_class("http").clear_instance_cache()
    assert documents_of(url := f"{busy.url}/texts/a.txt") == [["the", "otter"]]
    assert set(busy.requests) == {url}  # only a proxy is sent the whole URL


@pytest.mark.parametrize("name", ["a.txt", "a.txt.gz", "a.zip"])
@pytest.mark.parametrize(("fate", "cause"), [("gone", "no longer there"), ("cut", "shorter")])
def test_a_listed_file_that_fails_is_not_called_damaged(tmp_path, name, fate, cause):
    text = write(tmp_path / "in/a.txt", "the otter ate a crab")
    shutil.copy(text, tmp_path)
    write(tmp_path / "a.txt.gz", gzip.compress(text.read_bytes()))
    shutil.make_archive(tmp_path / "a", "zip", text.parent)
    (file,) = expand(list_files(str(path := tmp_path / name)), None)
    assert file.read(99) == text.read_bytes()
    path.unlink() if fate == "gone" else path.write_bytes(path.read_bytes()[:10])
    with pytest.raises(FetchError, match=f"{name} cannot be read: .*{cause}"):
        file.read(99)


def nested(folder, outer, inner, texts):
    (folder / "inner").mkdir()
    for name, text in texts.items():
        shutil.make_archive(folder / "inner" / name, inner, write(folder / name / "1", text).parent)
    return shutil.make_archive(folder / "all", outer, folder / "inner")


@pytest.mark.parametrize(
    ("outer", "inner"), [("tar", "tar"), ("tar", "zip"), ("gztar", "gztar"), ("zip", "tar")]
)
def test_archives_in_an_archive(tmp_path, outer, inner):
    archive = nested(tmp_path, outer, inner, {"a": "the otter", "b": "a crab"})
    assert documents_of(archive) == [["the", "otter"], ["a", "crab"]]
    if outer == "tar":
        assert [file.name for file in expand(list_files(archive), None)] == ["a/1", "b/1"]


def test_inner_archives_share_the_limit_of_expansion(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "ALWAYS_ALLOWED_BYTES", 1_500_000)
    archive = nested(tmp_path, "zip", "gztar", dict.fromkeys("ab", "a " * 500_000))
    with pytest.raises(InputError, match="expands to more than"):
        dla_store.ingest(tmp_path / "s.zarr", corpus=archive)


def test_zstd_with_a_long_window(tmp_path):
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    content = packer.compress(b"the otter") + packer.flush()
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(content)
    assert one_file(str(write(tmp_path / "a.zst", content))).read(99) == b"the otter"


def test_systems_own_files_are_clutter():
    theirs = ["@eaDir/1.jpg/THUMB.jpg", "#recycle/1.jpg", "$RECYCLE.BIN/1.jpg", "lost+found/1"]
    theirs += [".AppleDouble/1.jpg", "Thumbs.db", "~$words.xlsx", "1.jpg:Zone.Identifier"]
    assert all(is_clutter(f"otter/{name}") for name in theirs)
    assert not any(map(is_clutter, ["recycle/1.jpg", "icon/1.jpg", "../a.txt", "@otter/#1.jpg"]))


@pytest.mark.parametrize(
    "written",
    [
        r"photos\otter\1.jpg",
        r".\photos\otter\1.jpg",
        r"Q:\Users\Ann\photos\otter\1.jpg",
        "q:/study/photos/otter/1.jpg",
        "file:///Q:/study/photos/otter/1.jpg",
        r"\\server\share\photos\otter\1.jpg",
    ],
)
def test_paths_written_on_windows(tmp_path, written):
    write(tmp_path / "1.jpg", "another")
    path = write(tmp_path / "photos/otter/1.jpg", "")
    assert absolute(written, str(tmp_path)) == str(path)


def test_a_windows_path_is_only_a_second_reading(tmp_path):
    path = write(tmp_path / "a\\b.txt", "")
    assert absolute("a\\b.txt", str(tmp_path)) == str(path)
    assert absolute(r"Q:\absent.txt", str(tmp_path)) == "/Q:/absent.txt"
