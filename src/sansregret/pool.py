"""Feeds jobs to an executor a few at a time, and calls them off when the caller stops."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import partial
from queue import Empty, SimpleQueue
from typing import TypeVar

from sansregret import progress

Key = TypeVar("Key")
Result = TypeVar("Result")

JOBS_PER_WORKER = 4  # in flight: none waits for work, and memory does not grow with the study
ASSUMED_WORKERS = 16  # of an executor that the caller says nothing about


def run_jobs(
    jobs: Iterable[tuple[Key, Callable[[], Result]]],
    keep: Callable[[Key, Result], None],
    workers: int | None,
    executor: Executor | None,
) -> None:
    """Call `keep` in this thread as each job ends. An error or Ctrl-C does not wait for others."""
    workers = count_workers(workers, executor)
    pool, stop = executor or ThreadPoolExecutor(workers), progress.Stop()
    # A forked worker would inherit the display, and must not draw on it.
    display = progress.uncounted_only() if executor is None else None
    flying: dict[Future[Result], Key] = {}
    landed: SimpleQueue[Future[Result]] = SimpleQueue()

    def land_until(at_most: int) -> None:
        while len(flying) > at_most:
            try:
                future = landed.get(timeout=0.2)  # on Windows an endless wait ignores Ctrl-C
            except Empty:
                continue
            keep(flying.pop(future), future.result())

    try:
        for key, job in jobs:
            future = pool.submit(partial(_stoppable, job, stop, display))
            flying[future] = key
            future.add_done_callback(landed.put)
            land_until(JOBS_PER_WORKER * workers - 1)
        land_until(0)
    finally:
        stop.set()
        for future, key in flying.items():
            if not future.cancel() and future.done() and future.exception() is None:
                keep(key, future.result())
        if executor is None:
            pool.shutdown(wait=False)


def _stoppable(
    job: Callable[[], Result], stop: progress.Stop, display: progress.Display | None
) -> Result:
    stopping, hiding = progress.stop.set(stop), progress.display.set(display)
    try:
        return job()
    finally:
        progress.stop.reset(stopping)
        progress.display.reset(hiding)


def count_workers(workers: int | None, executor: Executor | None) -> int:
    return workers or (cores() if executor is None else ASSUMED_WORKERS)


def cores() -> int:
    """How many this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
