"""`hf:ID`, against a stand-in for the Hub on this machine."""

import hashlib
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants

import ridgebench
from ridgebench import InputError
from ridgebench.readers.huggingface import hub as reader

LLAMA, LLAMA_PARAMETERS = b'{"model_type": "llama"}', 6_738_415_616
HUGE = b" " * (2**24 + 1)
FILES = {
    "plain/resolve/main/config.json": LLAMA,
    "plain/resolve/old/config.json": b'{"model_type": "gpt2"}',
    "fp8/resolve/main/config.json": LLAMA,
    "fp8/resolve/main/hf_quant_config.json": json.dumps(
        {"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}}
    ).encode(),
    "damaged/resolve/main/config.json": LLAMA[:-1],
    "huge/resolve/main/config.json": HUGE,
    "growing/resolve/main/config.json": HUGE,
}
ERRORS = {
    "gated": (401, "GatedRepo"),
    "absent": (404, "RepoNotFound"),
    "unrevised": (404, "RevisionNotFound"),
    "busy": (503, ""),
}


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.removeprefix("/org/")
        self.server.requests.append(f"{self.command} {path}")
        model, _, revision, _ = path.split("/")
        if model == "silent":
            self.server.done.wait()
        body = FILES.get(path, b"")
        status, code = ERRORS.get(model, (200, "") if body else (404, "EntryNotFound"))
        if model == "growing" and self.command == "HEAD":
            body = LLAMA
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.send_header("X-Repo-Commit", hashlib.sha1(revision.encode()).hexdigest())
            self.send_header("ETag", hashlib.sha1(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Hub)
    server.requests, server.done = [], threading.Event()
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.server_port}"
    for name, value in {"HF_ENDPOINT": endpoint, "HF_HOME": tmp_path, "no_proxy": "*"}.items():
        monkeypatch.setenv(name, str(value))
    for name in ("HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    # The library has read those already, in this process.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    reader.fetch.cache_clear()
    yield server
    server.done.set()
    server.shutdown()
    server.server_close()


def test_only_the_config_is_fetched(hub, cli):
    found = cli("describe", "hf:org/plain", "--json")
    assert (found["workloads"][0]["name"], found["parameters"]) == ("plain", LLAMA_PARAMETERS)
    assert {each.replace("plain/resolve/main/", "") for each in hub.requests} == {
        "HEAD config.json",
        "GET config.json",
        "HEAD hf_quant_config.json",
    }


def test_a_revision_in_a_list(hub, tmp_path):
    (listed := tmp_path / "models.txt").write_text("hf:org/plain@old * 2\nhf:org/plain\n")
    assert ridgebench.describe(listed)["parameters"] == LLAMA_PARAMETERS + 124_439_808


def test_a_cached_model_needs_no_hub(hub, monkeypatch):
    online = ridgebench.describe("hf:org/fp8", "hf:org/plain")
    assert [each["kv_cache_bytes"] for each in online["workloads"]] == [1152 * 2**18, 1152 * 2**19]
    for model in ("fp8", "plain"):
        monkeypatch.setitem(ERRORS, model, (503, ""))
    for offline in (False, True):
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", offline)
        reader.fetch.cache_clear()
        assert ridgebench.describe("hf:org/fp8", "hf:org/plain") == online
    with pytest.raises(InputError, match="HF_HUB_OFFLINE is set"):
        ridgebench.describe("hf:org/other")


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("gated", "is gated.*HF_TOKEN"),
        ("absent", "is not found"),
        ("unrevised@v9", "no revision 'v9'"),
        ("empty", "has no config.json"),
        ("busy", "HTTP 503"),
        ("damaged", "not valid JSON"),
        ("growing", "limit of 16,777,216 bytes"),
        ("a/b", "not a model's id"),
    ],
)
def test_the_cause_is_named(hub, model, message):
    with pytest.raises(InputError, match=f"^hf:org/{model}: .*{message}"):
        ridgebench.describe(f"hf:org/{model}")


def test_a_huge_config_is_not_downloaded(hub):
    with pytest.raises(InputError, match="limit of 16,777,216 bytes"):
        ridgebench.describe("hf:org/huge")
    assert hub.requests == ["HEAD huge/resolve/main/config.json"]


def test_a_hub_that_never_answers(hub, monkeypatch):
    monkeypatch.setattr(reader, "_SECONDS", 0.2)
    with pytest.raises(InputError, match="cannot reach"):
        ridgebench.describe("hf:org/silent")


def test_a_hub_that_is_down(hub):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(InputError, match=r"cannot fetch config\.json .*refused"):
        ridgebench.describe("hf:org/plain")
