"""Work on many rows in chunks that fit the cache, on as many threads as BLAS may use."""

import contextvars
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache, reduce
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

CHUNK_NUMBERS = 2**16
FEWEST_SHARED = 12  # fewer chunks do not repay the waking of a thread

# The limit on BLAS is global, so only one caller at a time may set it and restore it.
_limiting = threading.Lock()


@cache
def _blas(with_scipy: bool) -> Any:
    """Find the loaded copies of BLAS. SciPy brings its own."""
    return ThreadpoolController().select(user_api="blas")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keep threads between calls. A forked process inherits none, so it gets its own pool."""
    return ThreadPoolExecutor(os.cpu_count(), "bnbook")


@contextmanager
def blas_on_one_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it could use before."""
    if not _limiting.acquire(blocking=False):
        yield 1
        return
    try:
        blas = _blas("scipy.linalg" in sys.modules)
        threads = min((library.num_threads for library in blas.lib_controllers), default=1)
        with blas.limit(limits=1):
            yield threads
    finally:
        _limiting.release()


def _first(first: Result, _: Result) -> Result:
    return first


def over_chunks(
    work: Callable[[slice], Result],
    n: int,
    width: int,
    *,
    combine: Callable[[Result, Result], Result] = _first,
    least: int = 1,
) -> Result:
    """Run `over_slices` on as many rows of `width` numbers as fit the cache, or at `least`."""
    step = max(CHUNK_NUMBERS // max(width, 1), least, 1)
    return over_slices(work, n, step, combine, share=n * width >= FEWEST_SHARED * CHUNK_NUMBERS)


def over_slices(
    work: Callable[[slice], Result],
    n: int,
    step: int,
    combine: Callable[[Result, Result], Result] = _first,
    share: bool = True,
) -> Result:
    """Call `work` on n rows, `step` at a time, and combine the results in order.

    The slices do not depend on the number of threads, which threadpoolctl and OMP_NUM_THREADS set.
    """
    if n <= step:
        return work(slice(0, n))
    chunks = [slice(start, min(start + step, n)) for start in range(0, n, step)]
    if not share:
        return reduce(combine, map(work, chunks))
    with blas_on_one_thread() as threads:
        return _shared(work, chunks, combine, threads)


def _shared(
    work: Callable[[slice], Result],
    chunks: list[slice],
    combine: Callable[[Result, Result], Result],
    threads: int,
) -> Result:
    """Let this thread and some others each take the next chunk, until none is left."""
    queue, adding = enumerate(chunks), threading.Lock()
    waiting: dict[int, Result] = {}
    first = 0  # its result has absorbed those before it

    def drain() -> None:
        nonlocal first
        try:
            for i, rows in queue:
                result = work(rows)
                with adding:
                    waiting[i] = result
                    while first in waiting and first + 1 in waiting:
                        waiting[first + 1] = combine(waiting.pop(first), waiting[first + 1])
                        first += 1
        finally:
            deque(queue, maxlen=0)  # an error stops the others too

    pool, context = _pool(os.getpid()), contextvars.copy_context  # it holds np.errstate
    others = [pool.submit(context().run, drain) for _ in range(min(threads, len(chunks)) - 1)]
    try:
        drain()
    finally:
        wait(started := [other for other in others if not other.cancel()])
    for other in started:
        other.result()
    return waiting[first]
