"""Time added to /bin/true. After a second with no perf event, the kernel's first one is slow."""
import time
from collections.abc import Iterator

from costs import added_start_up_ms
from profilers import EmptyHandler, Profiler, Xagent
from results import Session, Target, at_most, estimate
from running import alternate

COOLING_SECONDS = 1.2


def warm(profiler: Profiler) -> float:
    return added_start_up_ms(profiler, ["/bin/true"])


def cold(profiler: Profiler) -> float:
    time.sleep(COOLING_SECONDS)
    Profiler().time(["/bin/true"])  # wakes the CPU, but not the kernel's perf hooks
    return warm(profiler)


def measure(session: Session) -> Iterator[Target]:
    for what, trial, rounds in ("warm", warm, 100), ("after a second of no perf event", cold, 4):
        ours, empty = alternate([Xagent(), EmptyHandler()], session.rounds(rounds), trial)
        yield at_most(f"Start-up added to /bin/true, {what}", estimate(ours), 1, " ms",
                      f"the empty handler {estimate(empty).text(' ms')}")
