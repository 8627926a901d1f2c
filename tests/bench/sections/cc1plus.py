"""The handler on a flat profile, with a cold cache and all its misses."""
from collections.abc import Iterator

import workloads
from costs import calibration, handler_text
from profilers import Xagent
from results import Session, Target, at_most, estimate, number


def measure(session: Session) -> Iterator[Target]:
    command = workloads.cc1plus().command
    empty_us = calibration(session.quick).empty_us
    runs = [Xagent().record(command) for _ in range(session.rounds(3))]
    yield at_most("Mean time in the handler on cc1plus against the empty handler's pause",
                  estimate(run.handler_us / empty_us for run in runs), 0.5, "×",
                  f"{handler_text(runs)}, pause {number(empty_us)} µs")
