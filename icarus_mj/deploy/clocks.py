"""When the runner ticks: by the wall clock, or in lock-step with the served simulator."""

import select
import time
from collections.abc import Callable, Iterator

from icarus_mj.deploy.link import Link
from icarus_mj.errors import InputError

RESEND_S = 0.1
LOCK_STEP_PATIENCE_S = 120.0  # a simulator that has just started may be compiling


def real_time(
    period_s: float, clock: Callable[[], float] = time.monotonic, sleep: Callable[[float], None] = time.sleep
) -> Iterator[float]:
    """Seconds since the first tick. Ticks that were missed are skipped, never made up in a burst."""
    due_s = began_s = clock()
    while True:
        yield clock() - began_s
        due_s = max(due_s + period_s, now_s := clock())
        sleep(due_s - now_s)


def lock_step(link: Link) -> Iterator[float]:
    """The simulator ends each step's messages with a TIMESYNC request, and steps again once that is answered."""
    done_ns = 1  # not 0, which would make the answer a request
    while True:
        waited_from_s = time.monotonic()
        link.collect()
        while link.sync_ns <= done_ns:
            if time.monotonic() - waited_from_s > LOCK_STEP_PATIENCE_S:
                raise InputError("the simulator does not step; is it served with --lock-step, at this --link?")
            if not select.select([link.channel], [], [], RESEND_S)[0]:
                link.beat()  # it may not know of us yet
                link.answer_sync(done_ns)
            link.collect()
        done_ns = link.sync_ns
        yield done_ns / 1e9
        link.answer_sync(done_ns)
