"""Pipeline files from other systems, and the downloads that they name."""

import http.server
import threading
from pathlib import Path

import pytest

from dla_store import InputError
from dla_store.ingestion.files.fetching import FetchError
from dla_store.pipeline.definition import read_pipeline
from dla_store.pipeline.downloads import downloaded
from dla_store.settings import Ingest, Run
from dla_store.store.location import Location
from tests.helpers import write

WINDOWS = r"""store: out\s.zarr
ingest:
  corpus: ['..\text\a.txt', "text\\b.txt"]
  images: .\données\
  sift: TRUE
"""


def pipeline(folder, content, **overrides):
    return read_pipeline(Location.of(write(folder / "p.yaml", content)), Run.parse(overrides))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_pipeline_saved_on_windows(tmp_path, encoding):
    found = pipeline(tmp_path, WINDOWS.replace("\n", "\t\t\r\n").encode(encoding))
    ((_, ingest),) = found.steps
    assert Path(found.store.url) == tmp_path / "out/s.zarr"
    corpus = [tmp_path.parent / "text/a.txt", tmp_path / "text/b.txt"]
    assert list(map(Path, ingest.corpus)) == corpus
    assert (Path(ingest.images), ingest.sift) == (tmp_path / "données", True)


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        (r"C:\photos", "on a Windows drive"),
        ("d:/photos", "on a Windows drive"),
        (r"\\server\photos", "on a Windows drive"),
        (r'"photos\new"', "line 3, is not valid YAML: a backslash"),
    ],
)
def test_a_path_that_cannot_be_meant_is_refused(tmp_path, path, cause):
    with pytest.raises(InputError, match=cause):
        pipeline(tmp_path, f"store: s\ningest:\n  images: {path}")


def test_the_command_line_replaces_paths_on_a_drive(tmp_path):
    text = "store: C:\\s\ningest:\n  images: C:\\photos"
    found = pipeline(tmp_path, text, store=tmp_path / "s", images=tmp_path)
    assert Path(found.steps[0][1].images) == tmp_path


@pytest.fixture
def server():
    """Gives the answers in its list, and then a word. It also serves as a proxy."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            own.asked.append(self.path)
            status, body = own.answers.pop(0) if own.answers else (200, b"otter")
            self.send_response(status)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as own:
        own.answers, own.asked, own.url = [], [], f"http://127.0.0.1:{own.server_port}"
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        yield own
        own.shutdown()


def fetched(server, cache):
    settings = downloaded(Ingest.parse({"words": f"{server.url}/w.txt"}), str(cache))
    return Path(settings.words).read_text()


def test_a_busy_server_is_asked_again(tmp_path, server):
    server.answers = [(429, b""), (503, b"")]
    assert fetched(server, tmp_path) == "otter"


@pytest.mark.parametrize(
    ("answers", "error", "cause"),
    [
        ([(503, b"")] * 4, FetchError, "answered 503"),
        ([(404, b"")], InputError, "no such file"),
        ([(403, b"")], InputError, "answered 403"),
        ([(200, b"<!DOCTYPE html><title>Index of /")], InputError, "web page"),
    ],
)
def test_a_failure_is_named_and_not_kept(tmp_path, server, answers, error, cause):
    server.answers = list(answers)
    with pytest.raises(error, match=cause):
        fetched(server, tmp_path)
    assert fetched(server, tmp_path) == "otter"


def test_the_proxy_is_used(tmp_path, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    assert fetched(server, tmp_path) == "otter"
    assert server.asked == [f"{server.url}/w.txt"]  # only a proxy is asked for a whole address
