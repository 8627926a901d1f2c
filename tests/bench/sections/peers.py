"""The peer table, and the targets that compare with a peer."""
import itertools
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field

import running
import workloads
from costs import Calibration, added_start_up_ms, pauses
from peers import Gperftools, Perf
from profilers import EmptyHandler, Profiler, Run, Xagent
from results import (PEER_HEADING, Estimate, Session, Target, at_least, at_most, estimate,
                     not_measured, number, table)
from running import Failure, TooSlow, Usage, alternate
from workloads import Workload

REPORT_SECONDS = 10
POINTS_ABOVE_EMPTY = {"sqlite3": 0.4, "python3": 0.4, "cc1plus": 0.6, "redis-server": 0.4}


@dataclass
class Habits:
    """The costs of a profiler that do not depend on the program."""
    delivery_us: list[float]
    beyond_empty_us: list[float]
    """Of xagent's delivery, the part above the empty handler's."""
    start_up_ms: Estimate


@dataclass
class Entry:
    """One profiler on one program."""
    profiler: Profiler
    runs: list[Run] = field(default_factory=list)
    complete_shares: list[float] = field(default_factory=list)
    first_report: str = ""
    failure: str = ""

    def take_turn(self, workload: Workload) -> None:
        if self.failure:
            return
        try:
            self.runs.append(self.profiler.record(workload.command, workload.load))
            self.first_report = self.first_report or self.time_report(workload)
            self.complete_shares.append(self.profiler.complete_share())
        except Failure as failure:
            self.failure = str(failure)

    def time_report(self, workload: Workload) -> str:
        try:
            command = self.profiler.report_command(workload.command[0])
            return number(running.measure(command, limit=REPORT_SECONDS).wall_ns / 1e9)
        except TooSlow:
            return f"over {REPORT_SECONDS}"

    def sample_costs_us(self, delivery_us: list[float]) -> list[tuple[Run, float]]:
        """Pairs each measurement of the delivery with one of the runs, in turn."""
        def own_us(run: Run) -> float:
            process_ns = run.host.parent_cpu_ns * self.profiler.has_own_process
            return run.handler_us + process_ns / run.samples / 1e3

        return [(run, delivery + own_us(run))
                for run, delivery in zip(itertools.cycle(self.runs), delivery_us)]

    def sample_cost_us(self, delivery_us: list[float]) -> Estimate:
        return estimate(cost for _, cost in self.sample_costs_us(delivery_us))

    def overhead(self, delivery_us: list[float]) -> Estimate:
        """In percent of the host's CPU time."""
        return estimate(100 * run.samples * cost_us * 1e3 / run.host.cpu_ns
                        for run, cost_us in self.sample_costs_us(delivery_us))

    def bytes_a_sample(self) -> float:
        return statistics.median(run.size / run.samples for run in self.runs)

    def peak_kb(self) -> float:
        return statistics.median(
            run.host.peak_kb + run.host.parent_peak_kb * self.profiler.has_own_process
            for run in self.runs)

    def cells(self, habits: Habits, bare: Usage) -> list[str]:
        rate = statistics.median(run.samples * 1e9 / run.host.cpu_ns for run in self.runs)
        return [number(rate), f"{100 * statistics.mean(self.complete_shares):.1f}%",
                self.sample_cost_us(habits.delivery_us).text(),
                self.overhead(habits.delivery_us).text(), number(self.bytes_a_sample()),
                f"{(self.peak_kb() - bare.peak_kb) / 1024:.1f}",
                number(habits.start_up_ms.value), self.first_report]


def contenders(stack_copy: int) -> list[Profiler]:
    return [Xagent(), Perf(stack_copy), Perf(stack_copy, compress=True), Perf(None), Gperftools()]


def learn_habits(session: Session) -> tuple[dict[str, Habits], dict[str, str]]:
    """Also returns, for each profiler that cannot run, the reason."""
    working, reasons = [], {}
    for profiler in contenders(workloads.DEFAULT_STACK_COPY):
        try:
            profiler.record(["/bin/true"])
            working.append(profiler)
        except Failure as failure:
            reasons[profiler.name] = str(failure)
    # The machine's speed drifts, so the pauses that are compared come from the same rounds.
    in_kernel = [profiler for profiler in working if profiler.has_own_process]
    empty, ours, *others = pauses([EmptyHandler(), Xagent(), *in_kernel], session.rounds(21))
    by_signal = [pause.median_us for pause in empty]
    beyond_us = Calibration(empty, ours).beyond_empty_us
    delivery_us = {"xagent": [sum(pair) for pair in zip(by_signal, beyond_us)],
                   "gperftools": by_signal}
    for profiler, paused in zip(in_kernel, others):
        delivery_us[profiler.name] = [pause.median_us for pause in paused]
    starts = alternate(working, session.rounds(5), lambda it: added_start_up_ms(it, ["/bin/true"]))
    return {profiler.name: Habits(delivery_us[profiler.name], beyond_us, estimate(times))
            for profiler, times in zip(working, starts)}, reasons


def judge(program: str, entries: dict[str, Entry], habits: dict[str, Habits]) -> Iterator[Target]:
    ours = entries["xagent"]
    yield at_most(f"{program}: added CPU above the empty handler's",
                  ours.overhead(habits["xagent"].beyond_empty_us), POINTS_ABOVE_EMPTY[program],
                  " points")
    if program == "sqlite3":
        yield at_most("sqlite3: bytes a sample", ours.bytes_a_sample(), 16)

    plain, packed = entries["perf dwarf"], entries["perf dwarf -z"]
    if plain.failure or packed.failure:
        yield not_measured(f"{program} against perf dwarf", plain.failure or packed.failure)
        return
    best = min(entry.sample_cost_us(habits[entry.profiler.name].delivery_us).value
               for entry in (plain, packed))
    yield at_most(f"{program}: cost a sample, to be below perf dwarf's",
                  ours.sample_cost_us(habits["xagent"].delivery_us), best, " µs")
    if program == "sqlite3":
        yield at_least("sqlite3: fewer bytes a sample than perf dwarf -z",
                       packed.bytes_a_sample() / ours.bytes_a_sample(), 8, "×")


def compare(program: str, workload: Workload, habits: dict[str, Habits], reasons: dict[str, str],
            session: Session) -> Iterator[Target]:
    bare, _ = Profiler().time(workload.command, workload.load)
    entries = {profiler.name: Entry(profiler, failure=reasons.get(profiler.name, ""))
               for profiler in contenders(workload.stack_copy)}
    is_real = program in workloads.REAL
    alternate(list(entries.values()), session.rounds(2) if is_real else 1,
              lambda entry: entry.take_turn(workload))
    rows = [[program, name, *([f"cannot run: {entry.failure}"] if entry.failure
                              else entry.cells(habits[name], bare))]
            for name, entry in entries.items()]
    session.peer_rows += rows
    print(table(PEER_HEADING, rows), end="\n\n", file=sys.stderr)
    if entries["xagent"].failure:
        raise Failure(entries["xagent"].failure)
    if is_real:
        yield from judge(program, entries, habits)


def measure(session: Session) -> Iterator[Target]:
    habits, reasons = learn_habits(session)
    for program, prepare in (workloads.REAL | workloads.SAMPLES).items():
        try:
            yield from compare(program, prepare(), habits, reasons, session)
        except Failure as failure:
            yield not_measured(f"Peers on {program}", failure)
