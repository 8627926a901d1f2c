"""What a lock profile costs: at a free lock, at a contended one, and in real threaded programs."""
from collections.abc import Iterator

import workloads
from profilers import Profiler, Xagent
from results import Session, Target, at_most, estimate, ratio, shown
from running import PROGRAMS, WORKLOADS, alternate
from sections.heap import against, printed

# The steps of work inside the lock, and as many outside it.
SECTIONS = {"1,000 steps": 1000, "100 steps": 100, "nothing": 0}
# Python's threads take turns through a mutex and a condition, and let go of it in every query.
QUERYING_THREADS = """
import sqlite3, threading
def query():
    database = sqlite3.connect(":memory:")
    for number in range(30000):
        database.execute("select hex(randomblob(?))", [number % 500]).fetchall()
threads = [threading.Thread(target=query) for _ in range(4)]
for thread in threads:
    thread.start()
"""


def uncontended(session: Session) -> Iterator[Target]:
    bare, ours, without = alternate(
        [Profiler(), Xagent(event="lock"), Xagent(event="alloc")], session.rounds(9),
        lambda profiler: printed(profiler, [WORKLOADS / "calls"], "lock"))
    yield at_most("A free lock with its unlock against the bare time", ratio(ours, bare), 1.25, "×",
                  against(ours, bare))
    yield shown("The same with only `alloc`", ratio(without, bare).text("×"))


def contended(session: Session) -> Iterator[Target]:
    for name, steps in SECTIONS.items():
        command = [PROGRAMS / "contending_threads", 4, steps]
        bare, ours = alternate([Profiler(), Xagent(event="lock")], session.rounds(15),
                               lambda profiler: printed(profiler, command, "lock"))
        yield at_most(f"Four threads at one mutex that guards {name}", ratio(ours, bare), 1.05, "×",
                      against(ours, bare))


def real_programs(session: Session) -> Iterator[Target]:
    bare, ours = alternate(
        [Profiler(), Xagent(event="lock")], session.rounds(15),
        lambda profiler: profiler.time(["/usr/bin/python3", "-c", QUERYING_THREADS])[0].wall_ns)
    yield at_most("Four Python threads in SQLite, against bare", ratio(ours, bare), 1.05, "×")
    server = workloads.redis()
    bare, ours = alternate([Profiler(), Xagent(event="all")], session.rounds(15),
                           lambda profiler: profiler.time(server.command, server.load)[0].cpu_ns)
    yield at_most("CPU that `-e all` adds to redis-server",
                  estimate(100 * (one / other - 1) for one, other in zip(ours, bare)), 6, "%")


def measure(session: Session) -> Iterator[Target]:
    yield from uncontended(session)
    yield from contended(session)
    yield from real_programs(session)
