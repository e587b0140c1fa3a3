"""Fetches a model's config from the Hugging Face Hub, into that library's cache."""

import re
from concurrent.futures import Future
from functools import cache
from http.client import responses
from pathlib import Path
from threading import Thread
from typing import Any

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import (
    EntryNotFoundError,
    GatedRepoError,
    HfHubHTTPError,
    HFValidationError,
    OfflineModeIsEnabled,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.utils.tqdm import tqdm

from ridgebench._core import InputError
from ridgebench.base.limits import CONFIG_BYTES

CONFIG, SIDE_FILE = "config.json", "hf_quant_config.json"
_SECONDS = 6
"""For each file. The library alone would wait, and try again, for minutes."""
_LOG_IN = "run `hf auth login`, or set HF_TOKEN"


class _SizeGuard(tqdm):
    """In place of a progress bar, it stops a download that is larger than was announced."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(disable=True)  # type: ignore[no-untyped-call]
        self._received = 0
        CONFIG_BYTES.check(settings.get("total") or 0)

    def update(self, n: float | None = 1) -> None:
        self._received = CONFIG_BYTES.check(self._received + int(n or 0))


def _download(repository: str, revision: str | None, name: str) -> Path:
    url = hf_hub_url(repository, name, revision=revision)
    CONFIG_BYTES.check(get_hf_file_metadata(url, timeout=None).size or 0, name)
    return Path(hf_hub_download(repository, name, revision=revision, tqdm_class=_SizeGuard))


def _download_in_time(repository: str, revision: str | None, name: str) -> Path:
    result: Future[Path] = Future()

    def work() -> None:
        try:
            result.set_result(_download(repository, revision, name))
        except Exception as error:
            result.set_exception(error)

    Thread(target=work, daemon=True).start()  # An executor's thread would delay the exit.
    return result.result(_SECONDS)


def _status(error: Exception) -> int | None:
    return error.response.status_code if isinstance(error, HfHubHTTPError) else None


def _cause(error: Exception, revision: str | None, name: str) -> str:
    hub = re.sub(r"(?<=//)[^/]*@", "", constants.ENDPOINT)  # Without a password.
    if isinstance(error, GatedRepoError):
        return f"the model is gated: accept its terms on its page, then {_LOG_IN}"
    if isinstance(error, RevisionNotFoundError):
        return f"the model has no revision '{revision}'"
    if isinstance(error, RepositoryNotFoundError) or _status(error) == 401:
        return f"the model is not found on {hub}. If it is private, {_LOG_IN}"
    if status := _status(error):
        if isinstance(error, EntryNotFoundError):
            return f"the model has no {name}"
        return f"{hub} gives no {name}: HTTP {status} {responses.get(status, '')}".strip()
    if isinstance(error, OfflineModeIsEnabled):
        return f"{name} is not in the cache, and HF_HUB_OFFLINE is set"
    if isinstance(error, TimeoutError):
        return f"cannot reach {hub}: no {name} came within {_SECONDS} s, and none is in the cache"
    return f"cannot fetch {name} from {hub}, and it is not in the cache: {error}"


@cache  # Advice reads a workload at many batches.
def fetch(model: str) -> tuple[Path, Path | None]:
    """The config of `OWNER/NAME[@REVISION]`, and its hf_quant_config.json if it has one."""
    repository, _, named = model.partition("@")
    revision = named or None
    constants.HF_HUB_DISABLE_TELEMETRY = True  # It would cost a further request.

    def cached(name: str) -> Path | None:
        path = try_to_load_from_cache(repository, name, revision=revision)
        return Path(path) if isinstance(path, str) else None

    found: list[Path] = []
    for name in (CONFIG, SIDE_FILE):
        try:
            found.append(_download_in_time(repository, revision, name))
        except InputError:
            raise
        except HFValidationError:
            raise InputError("not a model's id, such as hf:Qwen/Qwen3-8B") from None
        except Exception as error:  # Those of the network's libraries have no common base.
            if found and _status(error) in (401, 403, 404):
                return found[0], None
            if (old := cached(name)) is None:
                raise InputError(_cause(error, revision, name)) from None
            return (found[0], old) if found else (old, cached(SIDE_FILE))
    return found[0], found[1]
