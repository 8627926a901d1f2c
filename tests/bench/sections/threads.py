"""A thousand busy threads against one, on the same work, and what each thread pays once."""
from collections.abc import Iterator

import generate
from costs import calibration, handler_text
from profilers import Profiler, Xagent
from results import Session, Target, at_most, estimate, ratio
from running import PROGRAMS, alternate

THREADS = 1000
# In the short run, each thread's first sample still shows.
THREAD_MILLISECONDS = [8, 32]
BRIEF_THREADS = 200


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
    ours, bare = alternate([Xagent(), Profiler()], session.rounds(9),
                           lambda it: it.time([PROGRAMS / "brief_threads", BRIEF_THREADS])[0])
    added_us = estimate((one.cpu_ns - other.cpu_ns) / BRIEF_THREADS / 1e3
                        for one, other in zip(ours, bare))
    yield at_most("CPU added to a thread that takes a sample or two, those included", added_us,
                  120, " µs")
