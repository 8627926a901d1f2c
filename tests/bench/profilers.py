"""The contenders, behind one interface. Each keeps its latest recording in the scratch folder."""
import json
from collections.abc import Callable
from dataclasses import dataclass

from running import (AGENT, HOOKS, SCRATCH, WORKLOADS, XAGENT, Command, Usage, measure, measured,
                     run)

HZ = 999


@dataclass(frozen=True)
class Run:
    host: Usage
    samples: int
    handler_ns: int
    size: int

    @property
    def handler_us(self) -> float:
        return self.handler_ns / self.samples / 1e3


class Profiler:
    """The base class profiles nothing."""
    name = "none"
    has_own_process = False

    def __init__(self, hz: int = HZ) -> None:
        self.hz = hz
        self.file = SCRATCH / "recording"

    def settings(self) -> dict[str, object]:
        return {}

    def launcher(self) -> Command:
        return []

    def count(self) -> tuple[int, int]:
        """The samples of the latest run, and the time in ns in its handler."""
        return 0, 0

    def complete_share(self) -> float:
        raise NotImplementedError

    def report_command(self, program: object) -> Command:
        raise NotImplementedError

    def time(self, command: Command,
             meanwhile: Callable[[], None] | None = None) -> tuple[Usage, Usage]:
        """The usage of the host, and that of all processes."""
        self.file.unlink(missing_ok=True)
        path = SCRATCH / "host-usage"
        whole = measure([*self.launcher(), *measured(command, path, self.settings())],
                        meanwhile=meanwhile)
        host = Usage.read(path, whole.output)
        return host, whole if self.has_own_process else host

    def time_whole(self, command: Command, meanwhile: Callable[[], None] | None = None) -> Usage:
        """The usage of all processes, with nothing between the profiler and the host."""
        self.file.unlink(missing_ok=True)
        return measure([*self.launcher(), *command], self.settings(), meanwhile=meanwhile)

    def record(self, command: Command, meanwhile: Callable[[], None] | None = None) -> Run:
        host, _ = self.time(command, meanwhile)
        size = self.file.stat().st_size if self.file.exists() else 0
        return Run(host, *self.count(), size)


class EmptyHandler(Profiler):
    name = "empty handler"

    def settings(self) -> dict[str, object]:
        return {"LD_PRELOAD": WORKLOADS / "floor.so", "FLOOR_HZ": self.hz}


class Xagent(Profiler):
    name = "xagent"

    def __init__(self, hz: int = HZ, event: str = "cpu") -> None:
        super().__init__(hz)
        self.event = event

    def settings(self) -> dict[str, object]:
        needs_hooks = {"alloc", "lock", "all"} & set(self.event.split(","))
        return {"LD_PRELOAD": HOOKS if needs_hooks else AGENT,
                "XAGENT_OUTPUT": self.file, "XAGENT_HZ": self.hz,
                "XAGENT_EVENT": self.event}

    def info(self, *names: str) -> list[int]:
        fields = json.loads(run([XAGENT, "info", "--json", self.file]))
        return [int(fields[name]) for name in names]

    def count(self) -> tuple[int, int]:
        samples, handler_ns = self.info("samples", "handler_ns")
        return samples, handler_ns

    def complete_share(self) -> float:
        samples, truncated = self.info("samples", "truncated_stacks")
        return 1 - truncated / samples

    def report_command(self, program: object) -> Command:
        return [XAGENT, "report", self.file]


class XagentRecord(Xagent):
    name = "xagent record"
    has_own_process = True

    def settings(self) -> dict[str, object]:
        return {}

    def launcher(self) -> Command:
        return [XAGENT, "record", "-F", self.hz, "-e", self.event, "-o", self.file, "--"]
