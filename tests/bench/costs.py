"""What a sample and a start cost. Overheads too small to show in a whole run come from these."""
import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from profilers import EmptyHandler, Profiler, Run, Xagent
from results import number
from running import PROGRAMS, Command, alternate

PAUSE_SECONDS = 0.2
# Columns of the output of programs/pause_total.c.
MEDIAN, TOTAL, SHORT_TOTAL = 1, 4, 5


@dataclass(frozen=True)
class Pause:
    median_us: float
    mean_us: float
    handler_us: float
    delivery_us: float
    """The mean of the short pauses, less what the handler's own clock saw."""


def pauses(profilers: Sequence[Profiler], rounds: int) -> list[list[Pause]]:
    """Each profiler's pauses, a round each. Means leave out what pauses an unprofiled run."""
    def paused_share(run: Run, column: int) -> float:
        return float(run.host.output.split()[column]) / run.host.cpu_ns

    def pause(run: Run, hz: int) -> Pause:
        period_us = 1e6 / hz
        mean_us, short_us = (period_us * (paused_share(run, column) - usual[column])
                             for column in (TOTAL, SHORT_TOTAL))
        handler_us = period_us * run.handler_ns / run.host.cpu_ns
        return Pause(float(run.host.output.split()[MEDIAN]) / 1e3, mean_us, handler_us,
                     short_us - handler_us)

    bare, *profiled = alternate([Profiler(), *profilers], rounds,
                                lambda it: it.record([PROGRAMS / "pause_total", PAUSE_SECONDS]))
    usual = {column: statistics.median(paused_share(run, column) for run in bare)
             for column in (TOTAL, SHORT_TOTAL)}
    return [[pause(run, profiler.hz) for run in runs]
            for profiler, runs in zip(profilers, profiled)]


@dataclass(frozen=True)
class Calibration:
    """At the default rate: the empty handler's pauses, and the agent's of the same rounds."""
    empty: list[Pause]
    agent: list[Pause]

    @property
    def empty_us(self) -> float:
        return statistics.median(pause.median_us for pause in self.empty)

    @property
    def beyond_empty_us(self) -> list[float]:
        """What the agent adds to the empty handler's pause outside its own timing, by round.

        Less than nothing is noise, or a write that its timing saw and the short pauses left out.
        """
        return [max(0, ours.delivery_us - empty.delivery_us)
                for ours, empty in zip(self.agent, self.empty)]

    def costs_us(self, runs: Sequence[Run]) -> list[float]:
        """The agent's whole cost a sample in each of these runs."""
        delivery_us = self.empty_us + statistics.median(self.beyond_empty_us)
        return [delivery_us + run.handler_us for run in runs]


@functools.cache
def calibration(quick: bool) -> Calibration:
    return Calibration(*pauses([EmptyHandler(), Xagent()], 6 if quick else 21))


def handler_text(*series: Sequence[Run]) -> str:
    medians = (statistics.median(run.handler_us for run in runs) for runs in series)
    return "handler " + " against ".join(f"{number(median)} µs" for median in medians)


def added_start_up_ms(profiler: Profiler, command: Command) -> float:
    """Wall time to start and end, above that of an unprofiled run just before."""
    bare = Profiler().time_whole(command)
    profiled = profiler.time_whole(command)
    return (profiled.wall_ns - bare.wall_ns) / 1e6
