"""Estimates, targets, and their Markdown."""
import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

TAIL = 0.025
WHOLE_HEADING = ["Program", "Rate, Hz", "Profiler", "CPU time, s", "Added CPU, %",
                 "Of which start-up, ms", "Samples", "The rest a sample, µs"]
PEER_HEADING = ["Program", "Profiler", "Samples a CPU-second", "Complete stacks",
                "Cost a sample, µs", "Overhead, %", "Bytes a sample", "Memory, MB",
                "Start-up, ms", "First report, s"]


def number(value: float) -> str:
    """About three significant digits, and never an exponent."""
    if value == int(value) or abs(value) >= 100:
        return f"{value:,.0f}"
    return f"{value:.{1 if abs(value) >= 10 else 2}f}"


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def text(self, unit: str = "") -> str:
        interval = f" ({number(self.low)} to {number(self.high)})" if self.low < self.high else ""
        return f"{number(self.value)}{unit}{interval}"


def estimate(values: Iterable[float]) -> Estimate:
    """The median and its 95% interval by the sign test; of under nine values, their range."""
    ordered = sorted(values)
    count = len(ordered)
    skipped = 0
    while sum(math.comb(count, k) for k in range(skipped + 2)) / 2**count <= TAIL:
        skipped += 1
    return Estimate(statistics.median(ordered), ordered[skipped], ordered[-1 - skipped])


def ratio(tops: Iterable[float], bottoms: Iterable[float]) -> Estimate:
    """Of values that were measured in pairs."""
    return estimate(top / bottom for top, bottom in zip(tops, bottoms, strict=True))


@dataclass(frozen=True)
class Target:
    what: str
    target: str
    measured: str
    verdict: str


def _judge(what: str, measured: Estimate | float, limit: float, unit: str, detail: str,
           is_ceiling: bool) -> Target:
    found = measured if isinstance(measured, Estimate) else estimate([measured])
    middle, low, high = (value <= limit if is_ceiling else value >= limit
                         for value in (found.value, found.low, found.high))
    verdict = ("met" if middle else "**missed**") + ("" if low == high else ", within noise")
    return Target(what, f"at {'most' if is_ceiling else 'least'} {number(limit)}{unit}",
                  found.text(unit) + (f"; {detail}" if detail else ""), verdict)


def at_most(what: str, measured: Estimate | float, limit: float, unit: str = "",
            detail: str = "") -> Target:
    return _judge(what, measured, limit, unit, detail, is_ceiling=True)


def at_least(what: str, measured: Estimate | float, limit: float, unit: str = "",
             detail: str = "") -> Target:
    return _judge(what, measured, limit, unit, detail, is_ceiling=False)


def shown(what: str, measured: str) -> Target:
    """A figure that has no target of its own."""
    return Target(what, "none", measured, "")


def not_measured(what: str, reason: object) -> Target:
    return Target(what, "", str(reason), "**not measured**")


@dataclass
class Session:
    """What the sections are told, and what they leave besides their targets."""
    quick: bool
    whole_rows: list[list[str]] = field(default_factory=list)
    peer_rows: list[list[str]] = field(default_factory=list)

    def rounds(self, full: int) -> int:
        return max(1, full // 4) if self.quick else full


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        padded = [*cells, *[""] * (len(heading) - len(cells))]
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in padded) + " |"
    return "\n".join([line(heading), "|---" * len(heading) + "|", *map(line, rows)])


def target_table(targets: Iterable[Target]) -> str:
    return table(["What", "Target", "Measured", "Result"],
                 ([row.what, row.target, row.measured, row.verdict] for row in targets))
