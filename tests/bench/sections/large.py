"""A gigabyte of code against ten megabytes of the same kind."""
from collections.abc import Iterator
from pathlib import Path

import generate
import running
from costs import added_start_up_ms, calibration, handler_text
from profilers import HZ, Xagent
from results import Session, Target, at_least, at_most, estimate, number, ratio
from running import alternate
from sections.memory import added_kb

SECONDS = 1
# Stacks and the heap start at random places, and so take a few pages more or fewer.
SAME_MEMORY_KB = 64


def same_hot_set(session: Session, large: Path, small: Path) -> Iterator[Target]:
    agent = Xagent()
    starts = alternate([large, small], session.rounds(60),
                       lambda program: added_start_up_ms(agent, [program, 1, 0, 0]))
    yield at_most("1 GB of code against 10 MB: start-up", ratio(*starts), 1.2, "×",
                  " against ".join(f"{number(estimate(side).value)} ms" for side in starts))

    hot = [1, generate.HOT_FUNCTIONS, SECONDS]
    runs = alternate([large, small], session.rounds(5),
                     lambda program: (agent.record([program, *hot]), agent.complete_share()))
    sides = [[run for run, _ in side] for side in runs]
    yield at_most("1 GB against 10 MB, the same hot set: cost a sample",
                  ratio(*map(calibration(session.quick).costs_us, sides)), 1.2, "×",
                  handler_text(*sides))
    yield at_least("1 GB: complete stacks", 100 * min(share for _, share in runs[0]), 100, "%")
    large_kb, small_kb = (added_kb([program, *hot], HZ) for program in (large, small))
    yield at_most("1 GB against 10 MB: more private memory", large_kb - small_kb, SAME_MEMORY_KB,
                  " KB", f"{large_kb:,} KB against {small_kb:,} KB")


def spread(session: Session, large: Path) -> Iterator[Target]:
    agent = Xagent()
    costs = calibration(session.quick)
    runs = [agent.record([large, 1, 0, 2 * SECONDS]) for _ in range(session.rounds(3))]
    yield at_most("1 GB, samples all over it: cost a sample against the empty handler's",
                  estimate(cost / costs.empty_us for cost in costs.costs_us(runs)), 2, "×",
                  f"{handler_text(runs)}, pause {number(costs.empty_us)} µs")
    yield at_least("The same: complete stacks", 100 * agent.complete_share(), 100, "%")
    report = running.measure(agent.report_command(large))
    if "generated_function" not in report.output:
        raise running.Failure("the report on the large program names none of its functions")
    yield at_most("First report on that recording: time", report.wall_ns / 1e9, 5, " s")
    yield at_most("First report on that recording: memory", report.peak_kb / 1024, 500, " MB")


def measure(session: Session) -> Iterator[Target]:
    large, small = map(generate.program, (generate.LARGE_BLOCKS, generate.SMALL_BLOCKS))
    yield from same_hot_set(session, large, small)
    yield from spread(session, large)
