"""What runs on Dask's workers and scheduler, from the digitlab that is installed there."""

import asyncio
import io
import json
import os
import subprocess
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from threading import get_ident
from typing import Any
from zipfile import ZipFile

from distributed import Reschedule, Scheduler, SchedulerPlugin, Worker, WorkerPlugin, get_worker
from joblib import cpu_count

from digitlab.process import DETACHED

LIBRARIES = "numpy", "numba", "llvmlite", "pydantic", "dask", "distributed"
ATTEMPTS = 2  # A trial that crashes its process so often is given up.
# This program deletes a folder when its input closes, as it does even if the worker is killed.
DELETE_AT_END = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], True)"


@cache
def versions() -> dict[str, str]:
    python = ".".join(map(str, sys.version_info[:2]))
    return {"Python": python} | {name: version(name) for name in LIBRARIES}


def worker_names(dask_scheduler: Scheduler) -> dict[str, str]:
    """Return each worker's name, by its address."""
    return {address: str(worker.name) for address, worker in dask_scheduler.workers.items()}


def refusal(expected: dict[str, str], dask_worker: Worker) -> str:
    """Return why this worker's results could differ from the pipeline's, if they could."""
    others = [
        f"{name} {versions().get(name)} (not {wanted})"
        for name, wanted in expected.items()
        if versions().get(name) != wanted
    ]
    if not others:
        return ""
    return (
        f"the worker {dask_worker.name} has {', '.join(others)}. "
        "Install the project's requirements.txt there, or stop that worker."
    )


class Project(WorkerPlugin):
    """Dask hands this to each worker once, also to one that joins later."""

    def __init__(self, archive: bytes, sharing: int) -> None:
        self.archive, self.sharing, self.versions = archive, sharing, versions()

    def setup(self, worker: Worker) -> None:
        self.folder = Path(mkdtemp(prefix="digitlab-", dir=worker.local_directory))
        self.deleter = subprocess.Popen(
            [sys.executable, "-I", "-c", DELETE_AT_END, self.folder],
            stdin=subprocess.PIPE,
            **DETACHED,  # It must outlive a closed terminal.
        )
        ZipFile(io.BytesIO(self.archive)).extractall(self.folder)
        self.refusal, self.closed = refusal(self.versions, worker), False
        self.threads = max(1, cpu_count() // (self.sharing * worker.state.nthreads))
        self.processes: dict[int, subprocess.Popen[bytes]] = {}  # one for each of Dask's threads

    def teardown(self, worker: Worker) -> None:
        self.closed = True
        for process in self.processes.copy().values():
            process.kill()
            process.wait()
        self.deleter.communicate()

    def run(self, sections: dict[str, Any]) -> dict[str, Any]:
        if self.refusal:
            return {"error": self.refusal, "fatal": True}
        log = self.folder / f"{get_ident()}.log"
        for _ in range(ATTEMPTS):
            process = self.processes.get(get_ident()) or self._start(log)
            assert process.stdin and process.stdout
            with suppress(OSError, ValueError):  # A process that died gives no answer.
                process.stdin.write(json.dumps(sections).encode() + b"\n")
                return dict(json.loads(process.stdout.readline()))
            if self.closed:  # This worker is leaving, which is no fault of the trial's.
                raise Reschedule
            self.processes.pop(get_ident()).wait()
        last = log.read_text("utf-8", "replace").strip().splitlines()[-1:] if log.exists() else []
        cause = last[0] if last and process.returncode > 0 else f"signal {-process.returncode}"
        return {"error": f"its process crashed: {cause}", "crashed": True}

    def _start(self, log: Path) -> subprocess.Popen[bytes]:
        with log.open("wb") as errors:
            self.processes[get_ident()] = subprocess.Popen(
                [sys.executable, "-m", "digitlab.experiments.search.trial"],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                cwd=self.folder,
                env={"NUMBA_NUM_THREADS": str(self.threads), "GOMP_SPINCOUNT": "10000"}
                | os.environ
                | {"OPENBLAS_NUM_THREADS": "1", "PYTHONPATH": str(self.folder)},
                **DETACHED,  # Ctrl-C is for the search, which then ends this process.
            )
        return self.processes[get_ident()]


class RemoveWithClient(SchedulerPlugin):
    """Removes the worker plugin of the same name when its client goes, however that happens.

    A worker plugin belongs to the scheduler, which would keep it and give it to later workers.
    """

    def __init__(self, name: str, client: str) -> None:
        self.name, self.client = name, client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self.client:
            self.removal = asyncio.create_task(self._remove(scheduler))

    async def _remove(self, scheduler: Scheduler) -> None:
        with suppress(ValueError):  # A client that ends in good order has removed it already.
            await scheduler.unregister_worker_plugin(None, self.name)
        scheduler.remove_plugin(self.name)


def run_trial(project: str, sections: dict[str, Any]) -> dict[str, Any]:
    plugin = get_worker().plugins[project]
    assert isinstance(plugin, Project)
    return plugin.run(sections)
