"""Fetching a manifest's files into the user's cache."""

import hashlib
import time
from pathlib import Path

import requests
from tqdm import tqdm
from urllib3.exceptions import HTTPError as TransferError

from digitlab.sources.archive import MAX_BYTES
from digitlab.sources.source import Manifest
from digitlab.support.errors import DigitlabError
from digitlab.support.files import staged, user_cache

ATTEMPTS = 3
CHUNK = 2**16


def fetch(manifest: Manifest, name: str) -> Path:
    """A copy of the file that has the right hash: the cached one, or the first mirror's to work."""
    checksum = manifest.files[name].lower()
    cached = user_cache("downloads") / checksum.replace(":", "-")
    if cached.exists() and _matches(cached, checksum):
        return cached

    urls = [f"{mirror.rstrip('/')}/{name}" for mirror in manifest.mirrors]
    failures: dict[str, str] = {}
    for attempt in range(ATTEMPTS):
        time.sleep(attempt if urls else 0)
        for url in list(urls):
            try:
                with staged(cached.parent) as draft:
                    _receive(url, draft / cached.name, manifest.timeout)
                    if not _matches(draft / cached.name, checksum):
                        raise DigitlabError(
                            "it sent other bytes than the manifest's hash describes"
                        )
                return cached
            except (requests.RequestException, TransferError, DigitlabError) as error:
                failures[url], may_pass = _diagnose(error)
            print(f"{url}: {failures[url]}")
            if not may_pass:
                urls.remove(url)
    raise DigitlabError(
        f"no mirror delivered {name}:\n"
        + "".join(f"  {url}: {reason}\n" for url, reason in failures.items())
        + "Check the network, add a mirror to the manifest, "
        "or fetch the files yourself and run `digitlab add` on their folder."
    )


def _matches(path: Path, checksum: str) -> bool:
    algorithm, digest = checksum.split(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digest


def _receive(url: str, path: Path, timeout: float) -> None:
    """The bytes as the server stores them, even if it calls a .gz file's packing its own."""
    headers = {"Accept-Encoding": "identity"}
    with requests.get(url, headers=headers, stream=True, timeout=timeout) as response:
        response.raise_for_status()
        size = response.raw.length_remaining or 0
        bar = tqdm(desc=url.rsplit("/")[-1], total=size, unit="B", unit_scale=True, leave=False)
        with bar, path.open("wb") as file:
            for chunk in response.raw.stream(CHUNK, decode_content=False):
                if max(size, file.tell() + len(chunk)) > MAX_BYTES:
                    raise DigitlabError(f"the file is past the limit of {MAX_BYTES >> 30} GiB")
                bar.update(file.write(chunk))


def _diagnose(error: Exception) -> tuple[str, bool]:
    """What went wrong, and whether another try could help."""
    if isinstance(error, DigitlabError):
        return str(error), False
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"HTTP {status}", status >= 500 or status == 429
    if "CERTIFICATE_VERIFY_FAILED" in str(error):
        return "its certificate is not valid, or not trusted on this machine", False
    return "no answer in time" if "timed out" in str(error) else "the connection failed", True
