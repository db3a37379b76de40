"""Running trials on Dask's workers, and remembering their outcomes."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

import dask
from distributed import Client, Future, KilledWorker, Scheduler, SpecCluster, Worker
from distributed.client import FutureCancelledError

from digitlab.errors import DigitlabError
from digitlab.experiments.search.worker import (
    Project,
    RemoveWithClient,
    refusal,
    run_trial,
    versions,
    worker_names,
)

Outcome = dict[str, Any]  # `validation` and `seconds`, or else `error`
CONNECTING = 10  # seconds


@contextmanager
def connected(scheduler: str | None, jobs: int) -> Iterator[Client]:
    # Dask logs its own timeouts as it shuts down, which would look like a failure of the search.
    for name in "distributed", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with ExitStack() as stack:
        if not scheduler:
            # They only wait for their processes, so there is nothing to profile or to watch.
            quiet = {"worker.profile.enabled": False, "admin.tick.interval": "1s"}
            stack.enter_context(dask.config.set({f"distributed.{k}": v for k, v in quiet.items()}))
        try:
            address = scheduler or stack.enter_context(_local_cluster(jobs))
            client = Client(address, timeout=CONNECTING)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            raise DigitlabError(f"no Dask scheduler answers at {scheduler}: {error}") from None
        yield stack.enter_context(client)


def _local_cluster(jobs: int) -> SpecCluster:
    """Its workers are threads that talk in memory. Each hands its trials to a process."""
    # Even with no dashboard, each serves its health over HTTP, by default to the whole network.
    private = {"protocol": "inproc://", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    worker = {"cls": Worker, "options": private | {"nthreads": 1, "memory_limit": None}}
    scheduler = {"cls": Scheduler, "options": private}
    return SpecCluster(dict.fromkeys(range(jobs), worker), scheduler, silence_logs=logging.CRITICAL)


class TrialRunner:
    """Runs trials on the workers, and writes each outcome into a journal.

    Optuna's storage is not used for that. It does not keep the sampler's random state, so a resumed
    search would try other settings than one that was never stopped. Replaying the journal does not,
    and it also spares the trials that another search has already run.
    """

    def __init__(self, client: Client, name: str, journal: Path) -> None:
        self.client, self.name, self.journal = client, name, journal
        self.running: dict[str, Future[Outcome]] = {}
        self.known: dict[str, Outcome] = {}
        for line in journal.read_bytes().splitlines() if journal.exists() else []:
            with suppress(ValueError):  # The last line may have been cut short.
                self.known.update(json.loads(line))
        self.earlier = set(self.known)

    def start(self, sections: dict[str, Any]) -> str:
        """Start a trial unless its outcome is known, and return a key to wait with."""
        key = json.dumps(sections, sort_keys=True)
        if key not in self.known and key not in self.running:
            self.running[key] = self.client.submit(
                run_trial, self.name, sections, pure=False, priority=-len(self.running)
            )
        return key

    def wait(self, key: str) -> Outcome:
        if key not in self.known:
            try:
                outcome = self.running[key].result()
            except KilledWorker:
                outcome = {"error": "each worker that tried it died", "crashed": True}
            except FutureCancelledError:
                raise DigitlabError("the scheduler is gone. Run this again to resume.") from None
            if outcome.pop("fatal", False):
                raise DigitlabError(outcome["error"])
            self._note(key, outcome)
        return self.known[key]

    def stop(self) -> None:
        """Keep what is done, though its turn has not come."""
        for key in [key for key, future in self.running.items() if future.status == "finished"]:
            with suppress(DigitlabError):
                self.wait(key)
        self.client.cancel(list(self.running.values()))

    def _note(self, key: str, outcome: Outcome) -> None:
        self.known[key] = outcome
        if not outcome.pop("crashed", False):  # A crash is tried again in a later search.
            with self.journal.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps({key: outcome}))


def _require_fit_cluster(client: Client) -> None:
    """The scheduler and each worker must have digitlab, and the workers our libraries too."""
    advice = 'Run `pip install ".[search]"` in a copy of the project there, and start it again.'
    answers = client.run(refusal, versions(), on_error="return")
    try:
        names = client.run_on_scheduler(worker_names)
    except (ImportError, AttributeError) as error:
        raise DigitlabError(f"the scheduler cannot run this digitlab: {error}. {advice}") from None
    refusals = []
    for address, answer in answers.items():
        if isinstance(answer, Exception):
            name = names.get(address, address)
            refusals.append(f"the worker {name} cannot run this digitlab: {answer}. {advice}")
        elif answer:
            refusals.append(answer)
    if refusals:
        raise DigitlabError("\n".join(sorted(refusals)))


@contextmanager
def trials_on(client: Client, archive: bytes, sharing: int, journal: Path) -> Iterator[TrialRunner]:
    """Give the workers the archive while this lasts. `sharing` of them are on a machine."""
    _require_fit_cluster(client)
    if not client.nthreads():
        print("The scheduler has no workers yet. Waiting for one.", file=sys.stderr)
    trials = TrialRunner(client, f"digitlab-{uuid4().hex}", journal)
    client.register_plugin(RemoveWithClient(trials.name, client.id), trials.name)
    client.register_plugin(Project(archive, sharing), trials.name)
    try:
        yield trials
    finally:
        if client.status == "running":
            trials.stop()
            client.unregister_worker_plugin(trials.name)
