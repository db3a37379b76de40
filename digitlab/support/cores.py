"""How many cores this process may keep busy."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

CGROUP = Path("/sys/fs/cgroup")
QUOTAS = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])  # versions 2 and 1
LOOK_EVERY = 0.1  # seconds; the system counts idle time in hundredths


def _allowed() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def usable_cores(cgroup: Path = CGROUP) -> int:
    """Those that it may run on, or fewer if a container's quota would throttle it."""
    cores = len(_allowed())
    for files in QUOTAS:
        with suppress(OSError, ValueError):  # there is no such file, or it says "max"
            quota, period = map(int, " ".join((cgroup / f).read_text() for f in files).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


def free_cores() -> Iterator[int]:
    """Each time that it is asked: how many cores other programs have lately left to this one."""
    cores, then, before = usable_cores(), time.monotonic(), _available_seconds()
    while True:
        yield cores
        if (now := time.monotonic()) > then + LOOK_EVERY:
            available = _available_seconds()
            cores = min(max(1, round((available - before) / (now - then))), usable_cores())
            then, before = now, available


def _available_seconds() -> float:
    """What this process has used, and what nobody has."""
    allowed, times = _allowed(), enumerate(psutil.cpu_times(percpu=True))
    return time.process_time() + float(sum(each.idle for core, each in times if core in allowed))
