"""How many cores other programs leave to this one."""

import os
import time

import psutil
from joblib import cpu_count

LOOK_EVERY = 0.1  # This is in seconds. The system counts idle time in hundredths.


class FreeCores:
    def __init__(self) -> None:
        self.most = self.free = int(cpu_count())
        self.time, self.available = time.monotonic(), _available_seconds()

    def count(self) -> int:
        """Return how many cores have been ours or idle since the last look."""
        now = time.monotonic()
        if now > self.time + LOOK_EVERY:
            available = _available_seconds()
            cores = round((available - self.available) / (now - self.time))
            self.free = min(max(1, cores), self.most)
            self.time, self.available = now, available
        return self.free


def _available_seconds() -> float:
    """Return the processor time that this process has used, plus the time that nobody has."""
    times = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(times))
    idle = sum(each.idle for core, each in enumerate(times) if core in allowed)
    return time.process_time() + float(idle)
