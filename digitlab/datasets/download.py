"""Fetching a manifest's files into the user's cache."""

import logging
import time
from pathlib import Path
from typing import Any

import pooch
import requests
from tqdm import tqdm

from digitlab.datasets.source import Manifest
from digitlab.errors import DigitlabError
from digitlab.files import user_cache

ATTEMPTS = 3
MAX_BYTES = 2**32


class Bar(tqdm):  # type: ignore[type-arg]
    def update(self, n: Any = 1) -> None:
        self.received = getattr(self, "received", 0) + n
        if max(self.total or 0, self.received) > MAX_BYTES:
            raise ValueError("too large")
        super().update(n)


def fetch(manifest: Manifest, name: str) -> Path:
    """A copy of the file that has the right hash: the cached one, or the first mirror's to work."""
    pooch.get_logger().setLevel(logging.WARNING)
    checksum = manifest.files[name].lower()
    urls = [f"{mirror.rstrip('/')}/{name}" for mirror in manifest.mirrors]
    failures: dict[str, str] = {}
    for attempt in range(ATTEMPTS):
        time.sleep(attempt if urls else 0)
        for url in list(urls):
            # The delay keeps the bar away when the cache already has the file.
            with Bar(desc=name, unit="B", unit_scale=True, delay=0.1, leave=False) as bar:
                bar.total = 1  # pooch asks whether the bar is true
                get = pooch.HTTPDownloader(bar, chunk_size=2**16, timeout=manifest.timeout)
                key, cache = checksum.replace(":", "-"), user_cache() / "downloads"
                try:
                    return Path(pooch.retrieve(url, checksum, key, cache, downloader=get))
                except (requests.RequestException, ValueError) as error:
                    failures[url], may_pass = _diagnose(error)
            tqdm.write(f"{url}: {failures[url]}")
            if not may_pass:
                urls.remove(url)
    raise DigitlabError(
        f"no mirror delivered {name}:\n"
        + "".join(f"  {url}: {reason}\n" for url, reason in failures.items())
        + "Check the network, add a mirror to the manifest, "
        "or fetch the files yourself and set data.source to their folder."
    )


def _diagnose(error: Exception) -> tuple[str, bool]:
    """What went wrong, and whether another try could help."""
    if isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
        return f"HTTP {status}", status >= 500 or status == 429
    if isinstance(error, requests.RequestException):
        return "no answer in time" if "timed out" in str(error) else "the connection failed", True
    return "it sent other bytes than the manifest's hash describes", False
