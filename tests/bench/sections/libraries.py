"""The same number of hot functions in 500 libraries and in one."""
from collections.abc import Iterator

import generate
from costs import calibration, handler_text
from profilers import Xagent
from results import Session, Target, at_most, ratio
from running import PROGRAMS, alternate

LIBRARIES = 500
SECONDS = 1.5


def measure(session: Session) -> Iterator[Target]:
    commands = [[PROGRAMS / "chains", 1, generate.HOT_FUNCTIONS, SECONDS,
                 *generate.libraries(count)] for count in (LIBRARIES, 1)]
    sides = alternate(commands, session.rounds(3), Xagent().record)
    yield at_most(f"{LIBRARIES} libraries against one: cost a sample",
                  ratio(*map(calibration(session.quick).costs_us, sides)), 1.2, "×",
                  handler_text(*sides))
