"""Downloads from a server on this machine, which serves the sample's files in good and bad ways."""

import hashlib
import json
import shutil
import ssl
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from zipfile import ZipFile

import pytest

from digitlab.errors import DigitlabError
from digitlab.settings.recipes import SAMPLE
from digitlab.sources.layout import Manifest
from tests.helpers import ROOT, snapshot_of

FILES = {path.name: path.read_bytes() for path in (ROOT / SAMPLE).glob("*.gz")}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        _, manner, name = self.path.split("/")
        self.server.requests.append(self.path)
        if manner == "flaky" and len(self.server.requests) == 1:
            manner = "503"
        if manner == "busy" and len(self.server.requests) == 1:
            self.send_response(408)
            self.send_header("Retry-After", "3")
            return self.end_headers()
        if manner.isdigit():
            return self.send_error(int(manner))
        body = b"<html>Log in first</html>" if manner == "wrong" else FILES[name]
        self.send_response(200)
        self.send_header("Content-Length", str(2**40 if manner == "huge" else len(body)))
        if manner == "encoded":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if manner in ("cut", "stall") else body)
        time.sleep(2 if manner == "stall" else 0)

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def download(server, tmp_path, monkeypatch):
    monkeypatch.setenv("DIGITLAB_CACHE", str(tmp_path / "cache"))

    def download(*manners, scheme="http"):
        manifest = {
            "mirrors": [f"{scheme}://127.0.0.1:{server.server_port}/{each}" for each in manners],
            "files": {n: "sha256:" + hashlib.sha256(b).hexdigest() for n, b in FILES.items()},
            "timeout": 0.4,
        }
        (tmp_path / "manifest.yaml").write_text(json.dumps(manifest))
        with ZipFile(snapshot_of(tmp_path / "manifest.yaml", tmp_path)) as archive:
            return {name: archive.read(name) for name in FILES}

    return download


@pytest.mark.parametrize("fault", ["403", "404", "stall", "cut", "wrong", "huge"])
def test_a_bad_mirror_gives_way_to_the_next(download, server, fault):
    assert download(fault, "good") == FILES
    assert [path.split("/")[1] for path in server.requests[:2]] == [fault, "good"]


def test_a_passing_fault_is_retried(download):
    assert download("flaky") == FILES


def test_a_mirror_is_given_the_time_that_it_asks_for(download, monkeypatch):
    waits = []
    monkeypatch.setattr("digitlab.sources.download.time.sleep", waits.append)
    assert download("busy") == FILES
    assert max(waits) == pytest.approx(3, abs=0.5)


def test_the_cache_is_used_and_checked(download, server, tmp_path):
    download("good")
    assert download("404") == FILES
    assert len(server.requests) == 4
    next((tmp_path / "cache/downloads").iterdir()).write_bytes(b"rot")
    assert download("404", "good") == FILES
    assert len(server.requests) == 6


def test_when_every_mirror_fails_each_reason_is_given(download, tmp_path):
    with pytest.raises(DigitlabError, match=r"(?s)HTTP 403.*other bytes.*connection.*digitlab add"):
        download("403", "wrong", "cut")
    assert list((tmp_path / "cache/downloads").iterdir()) == []


def test_a_gz_file_that_is_served_as_an_encoding_stays_packed(download):
    assert download("encoded") == FILES


def test_the_size_limit_is_named_and_counts_each_byte_once(download, monkeypatch):
    with pytest.raises(DigitlabError, match="past the limit of 4 GiB"):
        download("huge")
    monkeypatch.setattr("digitlab.sources.download.MAX_BYTES", max(map(len, FILES.values())))
    assert download("good") == FILES


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_a_bad_certificate_is_named(download, server, tmp_path):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out cert"
    subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert", tmp_path / "key")
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with pytest.raises(DigitlabError, match="its certificate is not valid"):
        download("good", scheme="https")


def test_a_cache_path_that_is_a_file_is_named(download, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(DigitlabError, match="DIGITLAB_CACHE"):
        download("good")


def test_a_manifest_cannot_write_outside_its_folder(tmp_path):
    path = tmp_path / "manifest.yaml"
    path.write_text(f"mirrors: [http://127.0.0.1/]\nfiles:\n  ../x: md5:{'0' * 32}")
    with pytest.raises(DigitlabError, match="plain file names"):
        snapshot_of(path, tmp_path)


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist", "kmnist", "qmnist"])
def test_the_shipped_manifests_are_complete(name):
    manifest = Manifest.load(ROOT / f"data/sources/{name}.yaml")
    assert (len(manifest.files), len(manifest.classes)) == (4, 10)
    assert manifest.credit
    assert manifest.mirrors[0].startswith("https://")


def test_the_manifests_hashes_are_those_of_the_real_files(test_data):
    real = [*(test_data / "mnist").glob("*.gz"), *(test_data / "idx").glob("qmnist*.gz")]
    listed = Manifest.load(ROOT / "data/sources/mnist.yaml").files
    listed |= Manifest.load(ROOT / "data/sources/qmnist.yaml").files
    assert len(real) == 5
    for path in real:
        assert listed[path.name] == "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()
