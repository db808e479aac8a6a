"""The Dask workers of one job, and how much each of their tasks may hold."""

import contextlib
import logging
import uuid
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import dask
import polars as pl
import pyarrow as pa
from distributed import Client, KilledWorker, LocalCluster, as_completed

from cheeger import __version__
from cheeger.runtime.progress import announce
from cheeger.runtime.threads import thread_count, thread_limit

_LIBRARIES = 400e6  # Bytes that a worker holds before any data, with the kernels compiled.
_USABLE = 0.75  # Of a worker's limit. Dask pauses the worker at 0.8.
_LEAST_CAPACITY = 20e6
_ASSUMED_LIMIT = 8e9  # For a worker that has none.
_PATIENCE = 120  # Seconds to wait for the first worker.


class Workers:
    def __init__(self, client: Client) -> None:
        client.wait_for_workers(1, timeout=_PATIENCE)
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        self._client = client
        self.slots = sum(worker["nthreads"] for worker in workers)
        limit, threads = min(
            ((worker["memory_limit"] or _ASSUMED_LIMIT, worker["nthreads"]) for worker in workers),
            key=lambda size: _capacity(*size),
        )
        self.capacity = _capacity(limit, threads)
        if self.capacity < _LEAST_CAPACITY:
            needed = (_LIBRARIES + _LEAST_CAPACITY * threads) / _USABLE
            raise ValueError(f"a worker has {limit / 1e6:,.0f} MB of memory; give each at least {needed / 1e6:,.0f} MB")

    def run(self, stage: str, step: Callable[..., Any], items: Iterable[Any], *shared: Any) -> list[Any]:
        """Return `step(item, *shared)` for each item. Dask runs a step again if its worker dies."""
        announce(stage, 0.0)
        # Bound with `partial`, the long lists of paths are not searched by Dask for its own keys.
        calls = (partial(_call, _versions(), step, item, *shared) for item in items)
        futures = [self._client.submit(call, key=f"{step.__name__}-{uuid.uuid4().hex}") for call in calls]
        try:
            for done, future in enumerate(as_completed(futures, loop=self._client.loop), 1):
                if isinstance(outcome := future.result(), ValueError):
                    raise outcome
                announce(stage, done / len(futures))
            return self._client.gather(futures)
        except KilledWorker as error:
            raise MemoryError(f"workers kept dying while {stage.lower()}; give each more memory") from error
        finally:
            self._client.cancel(futures)


@contextlib.contextmanager
def connected(scheduler: Any, workers: int | None, memory_limit: str | int | None) -> Iterator[Workers]:
    """Use a `Client`, a cluster or an address, or else start workers that listen on this machine's loopback only."""
    if scheduler is not None and (workers, memory_limit) != (None, None):
        raise ValueError("workers and memory_limit set up local workers; leave them out when you give a scheduler")
    if workers is not None and workers < 1:
        raise ValueError(f"workers must be at least 1, got {workers}")
    with contextlib.ExitStack() as stack:
        if scheduler is None:
            scheduler = stack.enter_context(local_cluster(workers or thread_count(), memory_limit or "auto"))
        if not isinstance(scheduler, Client):
            scheduler = stack.enter_context(Client(scheduler, set_as_default=False))
        yield Workers(scheduler)


@contextlib.contextmanager
def local_cluster(workers: int, memory_limit: str | int) -> Iterator[LocalCluster]:
    # Our data is never Dask's to spill, so a paused worker would wait for ever.
    with (
        dask.config.set({"distributed.worker.memory.pause": False, "distributed.worker.profile.enabled": False}),
        LocalCluster(
            n_workers=workers, threads_per_worker=1, memory_limit=memory_limit, host="127.0.0.1",
            dashboard_address=None, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL, env={"POLARS_MAX_THREADS": "1"},
        ) as cluster,
    ):  # fmt: skip
        yield cluster


def flat(lists: Iterable[Iterable[Any]]) -> list[Any]:
    """Join the lists that the tasks of a stage return."""
    return list(chain.from_iterable(lists))


def _capacity(limit: float, threads: int) -> float:
    return (_USABLE * limit - _LIBRARIES) / threads


def _versions() -> str:
    return f"cheeger {__version__} and Polars {pl.__version__}"


def _call(versions: str, step: Callable[..., Any], *arguments: Any) -> Any:
    """Bad input is returned and not raised, which would make the worker log a traceback."""
    if versions != _versions():  # Another Polars may hash a name to another bucket, and the join would lose it.
        return ValueError(f"a worker has {_versions()}; install {versions} on every worker")
    try:
        with thread_limit(1):
            return step(*arguments)
    except ValueError as error:
        return error
    finally:
        pa.default_memory_pool().release_unused()
