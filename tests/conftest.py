"""A small synthetic study, and the real parts that tests run against."""

import functools
import http.server
import os
import shutil
import threading

import pytest
from hypothesis import HealthCheck, settings

import dla_store
from tests import faults, helpers, servers, tiny_models

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Twenty words, with 4 to 7 photos each."""
    return helpers.write_study(tmp_path_factory.mktemp("inputs"))


@pytest.fixture(scope="session")
def ingested(inputs, tmp_path_factory):
    path = tmp_path_factory.mktemp("ingested") / "study.zarr"
    dla_store.ingest(path, **inputs)
    dla_store.distances(path)
    return path


@pytest.fixture
def store(ingested, tmp_path):
    """A copy that the test may change."""
    return shutil.copytree(ingested, tmp_path / "study.zarr")


@pytest.fixture(scope="session")
def every_result(ingested, tmp_path_factory):
    """A store with a result of each analysis, the analyses' options, and their answers."""
    path = shutil.copytree(ingested, tmp_path_factory.mktemp("analysed") / "study.zarr")
    commands = faults.analyses(helpers.read(path, "words")["word"].values.tolist())
    return path, commands, faults.answers(path, commands)


@pytest.fixture
def analysed(every_result, tmp_path):
    """A copy of that store, which the test may change."""
    return shutil.copytree(every_result[0], tmp_path / "analysed.zarr")


@pytest.fixture(scope="session")
def real():
    if not helpers.REAL.is_dir():
        pytest.skip("the real data is not here; DLA_STORE_DATA names its folder")
    return helpers.REAL


@pytest.fixture(scope="session")
def wordnet(real):
    return str(real / "wordnet.zip")


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a small random model of a family."""
    helpers.library("transformers")
    return functools.partial(tiny_models.saved_model, tmp_path_factory.mktemp("models"))


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """MinIO on loopback, with the bucket `studies`."""
    import s3fs

    server = servers.Minio(tmp_path / "minio")
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    s3fs.S3FileSystem.clear_instance_cache()
    server.start()
    yield server
    server.stop()


@pytest.fixture
def web(tmp_path):
    """Serves a folder on loopback, and lists what was asked for."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            server.requests.append(f"{self.command} {self.path}")

    (folder := tmp_path / "web").mkdir()
    handler = functools.partial(Handler, directory=os.fspath(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.folder, server.requests = folder, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
