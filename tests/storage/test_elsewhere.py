"""Data sets and files on other file systems, and in other processes."""

import functools
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import fsspec
import pytest

import jsonmill as jm

NUMBERS = [1, 2, 3]


class Unlisted(SimpleHTTPRequestHandler):
    def list_directory(self, path):
        self.send_error(404)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def url(tmp_path):
    jm.write_dataset(jm.ExtractScalar(), NUMBERS, tmp_path / "set")
    handler = functools.partial(Unlisted, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}/set"
        server.shutdown()


@pytest.mark.parametrize("query", ["", "/?signed=a*"])
def test_a_data_set_on_a_web_server(url, query, tmp_path):
    data = jm.open_dataset(url + query)
    whole = (shard := next(tmp_path.glob("set/*.safetensors"))).read_bytes()
    shard.write_bytes(whole[:-1])
    with pytest.raises(jm.StorageError, match="cut off"):
        data[:]
    shard.write_bytes(whole)
    assert data[:] == jm.ExtractScalar().batch(NUMBERS)


def test_slips_with_a_web_server(url):
    with pytest.raises(jm.StorageError, match="not a data set"):
        jm.open_dataset(f"{url}s")
    for write in (
        functools.partial(jm.save, 1),
        functools.partial(jm.write_dataset, jm.ExtractScalar(), [1]),
    ):
        with pytest.raises(jm.StorageError, match="can only be read"):
            write(url)


@pytest.mark.parametrize("start", ["fork", "forkserver"])
@pytest.mark.parametrize("in_memory", [False, True])
def test_workers_reach_it(url, start, in_memory):
    jm.write_dataset(jm.ExtractScalar(), NUMBERS, "memory://reached")
    path = "memory://reached" if in_memory else url
    batches = jm.loader(path, batch_size=2, num_workers=1, multiprocessing_context=start)
    assert jm.catobs(list(batches)) == jm.ExtractScalar().batch(NUMBERS)


@pytest.mark.parametrize("name", ["a[1]", "a*", "a?"])
def test_a_remote_name_is_no_pattern(name):
    jm.save("other", "memory://literal/a1/x")
    jm.save("mine", f"memory://literal/{name}/x")
    jm.write_dataset(jm.ExtractScalar(), NUMBERS, f"memory://literal/{name}/set")
    assert len(jm.open_dataset(f"memory://literal/{name}/set")[:]) == 3
    assert [jm.load(f"memory://literal/{each}/x") for each in ("a1", name)] == ["other", "mine"]
    assert not [each for each in fsspec.filesystem("memory").find("/literal") if ".tmp" in each]


def test_no_documents_replace_no_data_set(tmp_path):
    for docs in ([], [], NUMBERS):
        jm.write_dataset(jm.ExtractScalar(), docs, tmp_path)
    with pytest.raises(jm.StorageError, match="no documents"):
        jm.write_dataset(jm.ExtractScalar(), [], tmp_path)
    assert len(jm.open_dataset(tmp_path)[:]) == 3
