"""What a sample and a start cost. Overheads are derived from these, as whole runs are too noisy."""
import functools
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from profilers import EmptyHandler, Profiler, Run, Xagent
from results import Estimate, estimate, number
from running import PROGRAMS, Command, alternate

PAUSE_SECONDS = 0.2


@dataclass(frozen=True)
class Pause:
    median_us: float
    mean_us: float
    handler_us: float

    @property
    def delivery_us(self) -> float:
        """All that the handler's own clock does not see."""
        return self.mean_us - self.handler_us


def pauses(profilers: Sequence[Profiler], rounds: int) -> list[list[Pause]]:
    """Each profiler's pauses, a round each. Means leave out what pauses an unprofiled run."""
    def paused_share(run: Run) -> float:
        return float(run.host.output.split()[4]) / run.host.cpu_ns

    def pause(run: Run) -> Pause:
        added_ns = (paused_share(run) - usual_share) * run.host.cpu_ns
        return Pause(float(run.host.output.split()[1]) / 1e3, added_ns / run.samples / 1e3,
                     run.handler_us)

    bare, *profiled = alternate([Profiler(), *profilers], rounds,
                                lambda it: it.record([PROGRAMS / "pause_total", PAUSE_SECONDS]))
    usual_share = statistics.median(map(paused_share, bare))
    return [[pause(run) for run in runs] for runs in profiled]


@dataclass(frozen=True)
class Calibration:
    """At the default rate: the empty handler's pauses, and the agent's of the same rounds."""
    empty: list[Pause]
    agent: list[Pause]

    @property
    def empty_us(self) -> float:
        return statistics.median(pause.mean_us for pause in self.empty)

    @property
    def beyond_empty_us(self) -> Estimate:
        """What the agent adds to the empty handler's pause outside its own timing."""
        return estimate(ours.delivery_us - empty.mean_us
                        for ours, empty in zip(self.agent, self.empty))

    def costs_us(self, runs: Sequence[Run]) -> list[float]:
        """The agent's whole cost a sample in each of these runs."""
        return [self.empty_us + self.beyond_empty_us.value + run.handler_us for run in runs]


@functools.cache
def calibration(quick: bool) -> Calibration:
    return Calibration(*pauses([EmptyHandler(), Xagent()], 4 if quick else 15))


def handler_text(*series: Sequence[Run]) -> str:
    medians = (statistics.median(run.handler_us for run in runs) for runs in series)
    return "handler " + " against ".join(f"{number(median)} µs" for median in medians)


def added_start_up_ms(profiler: Profiler, command: Command) -> float:
    """Wall time to start and end, above that of an unprofiled run just before."""
    _, bare = Profiler().time(command)
    _, profiled = profiler.time(command)
    return (profiled.wall_ns - bare.wall_ns) / 1e6
