"""Private dirty memory that the agent adds to its host."""
from collections.abc import Iterator

import generate
from profilers import Profiler, Xagent
from results import Session, Target, at_most
from running import Command

# Ever new stacks at the highest rate fill every table and buffer soonest.
HZ = 10_000
THREADS = 21


def added_kb(command: Command, hz: int = HZ) -> int:
    """Of a run of programs/chains.c."""
    bare, profiled = (int(it.time(command)[0].output) for it in (Profiler(), Xagent(hz)))
    return profiled - bare


def measure(session: Session) -> Iterator[Target]:
    program = generate.program(generate.SMALL_BLOCKS)
    seconds = 1 if session.quick else 2.5
    one = added_kb([program, 1, 0, seconds])
    yield at_most("Private dirty memory with one thread, ever new stacks", one, 4096 + 64, " KB")
    many = added_kb([program, THREADS, 0, seconds])
    yield at_most("Private dirty memory for each further busy thread",
                  (many - one) / (THREADS - 1), 64, " KB")
