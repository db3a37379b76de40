"""Fetching a manifest's files into the user's cache."""

import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import pooch
import requests
from tqdm import tqdm
from urllib3.exceptions import HTTPError as TransferError
from urllib3.util import Retry

from digitlab.errors import DigitlabError
from digitlab.sources.files import MAX_BYTES
from digitlab.sources.layout import Manifest
from digitlab.storage.folders import user_cache

ATTEMPTS = 3
LONGEST_WAIT = 60  # No wait takes more seconds, whatever a mirror asks for.
PASSING_FAULTS = {408, 429, 500, 502, 503, 504}


def fetch(manifest: Manifest, name: str) -> Path:
    """Return a copy with the right hash: the cached one, or that of the first mirror to work."""
    checksum, cache = manifest.files[name].lower(), user_cache("downloads")
    cached = checksum.replace(":", "-")
    receive = partial(_receive, timeout=manifest.timeout)
    # Each address has the time from which it may be tried again.
    urls = {f"{mirror.rstrip('/')}/{name}": 0.0 for mirror in manifest.mirrors}
    failures = {}
    for attempt in range(1, ATTEMPTS + 1):
        for url, ready in list(urls.items()):
            time.sleep(max(0, ready - time.monotonic()))
            try:
                return Path(pooch.retrieve(url, checksum, cached, cache, downloader=receive))
            except (requests.RequestException, TransferError, DigitlabError, ValueError) as error:
                failures[url], wait = _diagnose(error)
            print(f"{url}: {failures[url]}")
            if wait is None:
                del urls[url]
            else:
                urls[url] = time.monotonic() + min(max(wait, attempt), LONGEST_WAIT)
    raise DigitlabError(
        f"no mirror delivered {name}:\n"
        + "".join(f"  {url}: {reason}\n" for url, reason in failures.items())
        + "Check the network, add a mirror to the manifest, "
        "or fetch the files yourself and run `digitlab add` on their folder."
    )


def _receive(url: str, path: str, _: object, timeout: float) -> None:
    """pooch's own downloader has no size limit, and unpacks a .gz that is served as an encoding."""
    headers = {"Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        response.raise_for_status()
        size = response.raw.length_remaining or 0
        bar = tqdm(desc=url.rsplit("/")[-1], total=size, unit="B", unit_scale=True, leave=False)
        with bar, Path(path).open("wb") as file:
            for chunk in response.raw.stream(2**16, decode_content=False):
                if max(size, file.tell() + len(chunk)) > MAX_BYTES:
                    raise DigitlabError(f"the file is past the limit of {MAX_BYTES >> 30} GiB")
                bar.update(file.write(chunk))


def _diagnose(error: Exception) -> tuple[str, float | None]:
    """Return what went wrong, and the seconds to wait if another try could help."""
    if isinstance(error, DigitlabError):
        return str(error), None
    if type(error) is ValueError:  # pooch has checked the hash.
        return "it sent other bytes than the manifest's hash describes", None
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status, wait = error.response.status_code, 0.0
        with suppress(TransferError):
            wait = Retry().parse_retry_after(error.response.headers.get("Retry-After", "0"))
        return f"HTTP {status}", wait if status in PASSING_FAULTS else None
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not valid, or not trusted on this machine", None
    return "no answer in time" if "timed out" in str(error) else "the connection failed", 0
