"""Working ahead in threads. Image codecs and torch release the GIL, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

WORKERS = min(16, os.cpu_count() or 1)


def ahead[T, R](work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Like `map`, in order, but working in threads a bounded number of items ahead."""
    pool = ThreadPoolExecutor(WORKERS)
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def start_daemon[R](function: Callable[[], R]) -> Future[R]:
    """Call `function` in a thread that, unlike an executor's, does not block process exit."""
    future: Future[R] = Future()

    def set_outcome() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=set_outcome, daemon=True).start()
    return future
