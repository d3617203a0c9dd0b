"""Time, memory and printing."""

import time
import tracemalloc

import numpy as np


def seconds(call, budget=0.5):
    """Return the best time of as many calls as fit in the budget."""
    times, start = [], time.perf_counter()
    while not times or time.perf_counter() - start < budget:
        before = time.perf_counter()
        call()
        times.append(time.perf_counter() - before)
    return min(times)


def megabytes(call):
    """Return the peak of what a call allocates."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def duration(value):
    unit, scale = ("µs", 1e6) if value < 1e-3 else ("ms", 1e3) if value < 1 else ("s", 1)
    return f"{value * scale:.3g} {unit}"


def times(ratio):
    return f"{ratio:,.0f}×" if ratio >= 10 else f"{ratio:.1f}×"


def geometric_mean(values):
    return np.exp(np.log(values).mean(axis=0))


def header(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*values):
    cells = (f"{value:.3f}" if isinstance(value, float) else str(value) for value in values)
    print("| " + " | ".join(cells) + " |", flush=True)
