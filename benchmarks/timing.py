"""Timing, and the tables that benchmarks print."""

import multiprocessing
import signal
import time
import warnings

import numpy as np


def best_time(job, budget=1.5, most=5, clock=time.perf_counter):
    """Return (least seconds, result) over up to `most` runs; no further run starts once `budget` seconds are spent."""
    times = []
    while len(times) < most and sum(times) < budget:
        start = clock()
        result = job()
        times.append(clock() - start)
    return min(times), result


def capped_time(job, cap, **repeats):
    """Like `best_time`, in a forked child. Return None if the job fails or its first run outlasts `cap` seconds."""
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def first_run_capped():
        result = job()
        signal.setitimer(signal.ITIMER_REAL, 0)
        return result

    def child():
        warnings.simplefilter("ignore")
        signal.setitimer(signal.ITIMER_REAL, cap)
        sender.send(best_time(first_run_capped, **repeats))

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        return None
    finally:
        process.join()


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def header(*columns):
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells):
    print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)
