"""A thousand busy threads against one, on the same work."""
from collections.abc import Iterator

import generate
from costs import calibration, handler_text
from profilers import Xagent
from results import Session, Target, at_most, ratio
from running import alternate

THREADS = 1000
# Enough for each thread to take several samples, and to wait for its turn between them.
SECONDS_FOR_MANY, SECONDS_FOR_ONE = 8, 2


def measure(session: Session) -> Iterator[Target]:
    program = generate.program(generate.SMALL_BLOCKS)
    commands = [[program, THREADS, generate.HOT_FUNCTIONS, SECONDS_FOR_MANY],
                [program, 1, generate.HOT_FUNCTIONS, SECONDS_FOR_ONE]]
    sides = alternate(commands, session.rounds(3), Xagent().record)
    yield at_most(f"{THREADS:,} busy threads against one: cost a sample",
                  ratio(*map(calibration(session.quick).costs_us, sides)), 1.2, "×",
                  handler_text(*sides))
