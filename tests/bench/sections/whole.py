"""The CPU time of whole runs, the profiler's own processes included, against the bare program."""
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import workloads
from peers import Perf
from profilers import HZ, EmptyHandler, Profiler, Xagent
from results import WHOLE_HEADING, Session, Target, estimate, not_measured, number, table
from running import Failure, alternate
from workloads import Workload

RAISED_HZ = 4000
SECONDS_A_PROGRAM = 45
START_UP_ROUNDS = 3
# The steady programs are cut to about a second, and their rate lifts the cost above the noise.
# The last two keep the default rate, as they pay by the process and by the thread.
PROGRAMS: list[tuple[str, int, Callable[[], Workload]]] = [
    ("sqlite3", RAISED_HZ, lambda: workloads.sqlite(rows=200_000)),
    ("python3", RAISED_HZ, lambda: workloads.python(rounds=60)),
    ("cc1plus", RAISED_HZ, lambda: workloads.cc1plus("-fsyntax-only")),
    ("redis-server", RAISED_HZ, workloads.redis),
    ("`make -j2`", HZ, workloads.build),
    ("a thread a request", HZ, workloads.thread_server),
]


@dataclass
class Entry:
    """One profiler on one program, with a value a round."""
    profiler: Profiler
    cpu_ns: list[int] = field(default_factory=list)
    samples: list[int] = field(default_factory=list)
    start_up_ns: float = 0
    """CPU time on a program that does nothing. In a short run it would pass for a sample's cost."""
    failure: str = ""

    def time_start_up(self) -> None:
        try:
            self.start_up_ns = statistics.median(self.profiler.time_whole(["/bin/true"]).cpu_ns
                                                 for _ in range(START_UP_ROUNDS))
        except Failure as failure:
            self.failure = str(failure)

    def take_turn(self, workload: Workload) -> None:
        if self.failure:
            return
        try:
            self.cpu_ns.append(self.profiler.time_whole(workload.command, workload.load).cpu_ns)
            self.samples.append(self.profiler.count()[0])
        except Failure as failure:
            self.failure = str(failure)

    def cells(self, bare: "Entry") -> list[str]:
        if self.failure:
            return [f"cannot run: {self.failure}"]
        seconds = number(statistics.median(self.cpu_ns) / 1e9)
        if self is bare:
            return [seconds]
        added_ns = [ours - usual for ours, usual in zip(self.cpu_ns, bare.cpu_ns, strict=True)]
        percent = estimate(100 * added / usual for added, usual in zip(added_ns, bare.cpu_ns))
        once_ns = self.start_up_ns - bare.start_up_ns
        cells = [seconds, percent.text(), number(once_ns / 1e6)]
        if not all(self.samples):
            return [*cells, "not counted"]
        cells.append(number(round(statistics.median(self.samples))))
        if self.profiler.hz != RAISED_HZ:  # so few samples drown in the noise of perf's start-up
            return cells
        each_us = estimate((added - once_ns) / samples / 1e3
                           for added, samples in zip(added_ns, self.samples))
        return [*cells, each_us.text()]


def take_turns(entries: list[Entry], workload: Workload, session: Session) -> None:
    """As many rounds as fit, going by the time that the first takes."""
    def play(rounds: int) -> None:
        alternate(entries, rounds, lambda entry: entry.take_turn(workload))

    start = time.monotonic()
    play(1)
    play(session.rounds(int(SECONDS_A_PROGRAM / (time.monotonic() - start))) - 1)


def compare(program: str, hz: int, workload: Workload, session: Session) -> None:
    entries = [Entry(profiler) for profiler in (
        Profiler(), EmptyHandler(hz), Xagent(hz),
        Perf(workload.stack_copy, hz=hz), Perf(None, hz=hz))]
    bare, empty, ours, *_ = entries
    for entry in entries:
        entry.time_start_up()
    if workload.works_in_threads:
        empty.failure = "it does not follow threads"
    take_turns(entries, workload, session)
    if bare.failure or ours.failure:
        raise Failure(bare.failure or ours.failure)
    print(f"{program}, {len(bare.cpu_ns)} rounds\n", file=sys.stderr)
    rows = [[program, number(hz), entry.profiler.name, *entry.cells(bare)] for entry in entries]
    session.whole_rows += rows
    print(table(WHOLE_HEADING, rows), end="\n\n", file=sys.stderr)


def measure(session: Session) -> Iterator[Target]:
    for program, hz, prepare in PROGRAMS:
        try:
            compare(program, hz, prepare(), session)
        except Failure as failure:
            yield not_measured(f"Whole runs of {program}", failure)
