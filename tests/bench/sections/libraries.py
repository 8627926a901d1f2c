"""The same number of hot functions in 500 libraries and in one."""
from collections.abc import Iterator

import generate
from costs import calibration, handler_text
from profilers import Xagent
from results import Session, Target, at_most, ratio
from running import PROGRAMS, alternate

LIBRARIES = 500
# In the short run, meeting each library for the first time still shows.
DURATIONS = [1.5, 6]


def measure(session: Session) -> Iterator[Target]:
    for seconds in DURATIONS:
        commands = [[PROGRAMS / "chains", 1, generate.HOT_FUNCTIONS, seconds,
                     *generate.libraries(count)] for count in (LIBRARIES, 1)]
        sides = alternate(commands, session.rounds(3), Xagent().record)
        yield at_most(f"{LIBRARIES} libraries against one, for {seconds} s: cost a sample",
                      ratio(*map(calibration(session.quick).costs_us, sides)), 1.1, "×",
                      handler_text(*sides))
