"""A thousand busy threads against one, on the same work, and what each thread pays once."""
from collections.abc import Iterator

import generate
from costs import calibration, handler_text
from profilers import Profiler, Xagent
from results import Estimate, Session, Target, at_most, estimate, ratio, shown
from running import PROGRAMS, alternate

THREADS = 1000
# In the short run, each thread's first sample still shows.
THREAD_MILLISECONDS = [8, 32]
BRIEF_THREADS = 200
HZ_WITHOUT_STAND_IN = 1001


def measure(session: Session) -> Iterator[Target]:
    program = generate.program(generate.SMALL_BLOCKS)
    for milliseconds in THREAD_MILLISECONDS:
        seconds = THREADS * milliseconds / 1000
        commands = [[program, THREADS, generate.HOT_FUNCTIONS, seconds],
                    [program, 1, generate.HOT_FUNCTIONS, seconds / 4]]
        sides = alternate(commands, session.rounds(3), Xagent().record)
        yield at_most(f"{THREADS:,} busy threads of {milliseconds} ms against one: cost a sample",
                      ratio(*map(calibration(session.quick).costs_us, sides)), 1.1, "×",
                      handler_text(*sides))
    ours, on_perf, bare = alternate(
        [Xagent(), Xagent(HZ_WITHOUT_STAND_IN), Profiler()], session.rounds(9),
        lambda it: it.time([PROGRAMS / "brief_threads", BRIEF_THREADS])[0].cpu_ns)

    def added_us(profiled: list[int]) -> Estimate:
        return estimate((one - other) / BRIEF_THREADS / 1e3 for one, other in zip(profiled, bare))

    yield at_most("CPU added to a thread of one or two periods, its samples included",
                  added_us(ours), 120, " µs")
    yield shown("The same if each gets a perf event", added_us(on_perf).text(" µs"))
