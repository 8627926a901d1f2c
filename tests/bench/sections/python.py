"""What Python frames cost, and whether the top lines are py-spy's. Peers are taken from PATH."""
import collections
import json
import re
import shutil
from collections.abc import Iterator

from costs import handler_text
from profilers import HZ, Profiler, Xagent
from results import Session, Target, at_least, at_most, estimate, ratio, shown
from running import PROGRAMS, ROOT, XAGENT, Command, Failure, alternate, run

PYTHON = "/usr/bin/python3"
DEEP = [PYTHON, ROOT / "tests/bench/programs/deep.py", 20_000_000]
ARRAYS = [PYTHON, ROOT / "tests/bench/programs/arrays.py", 40]
TOP_LINES = 3
PY_SPY_HZ = 100  # its default


class NativeXagent(Xagent):
    def settings(self) -> dict[str, object]:
        return super().settings() | {"LD_PRELOAD": PROGRAMS / "libxagent-native.so"}


def py_spy(profiler: Profiler, *options: str) -> Command:
    return ["py-spy", "record", "-f", "raw", "-o", profiler.file, "-r", PY_SPY_HZ, *options, "--"]


def output_under(launcher: Command, command: Command) -> str:
    """A peer's status is not judged, as it may report an error when the program ends."""
    return run(["sh", "-c", '"$@"; true', "sh", *launcher, *command])


def work_ns(output: str) -> int:
    found = re.search(r"^\d+$", output, re.MULTILINE)
    if not found:
        raise Failure("the program did not run to its end")
    return int(found[0])


def slowdowns(session: Session) -> Iterator[Target]:
    """The peers stop the program or work beside it, so only wall time compares."""
    ours = Xagent()
    launchers: dict[str, Command] = {
        f"xagent at {HZ} Hz": ["env", *(f"{k}={v}" for k, v in ours.settings().items())]}
    if shutil.which("py-spy"):
        launchers[f"py-spy --native at {PY_SPY_HZ} Hz"] = py_spy(ours, "--native")
    if shutil.which("austin"):
        launchers["austin at 1,000 Hz"] = ["austin", "-i", "1ms", "-o", ours.file]

    def trial(launcher: Command) -> int:
        """0 if it was not really profiled."""
        ours.file.unlink(missing_ok=True)
        output = output_under(launcher, DEEP)
        if launcher and launcher[0] != "env" and not re.search(r"^\d+$", output, re.MULTILINE):
            return 0  # austin ends a program whose interpreter it does not find
        took_ns = work_ns(output)
        if not launcher:
            return took_ns
        reader: Command = [XAGENT, "report"] if launcher[0] == "env" else ["cat"]
        return took_ns if ours.file.exists() and "level_50" in run([*reader, ours.file]) else 0

    bare, *sides = alternate([[], *launchers.values()], session.rounds(12), trial)
    for name, times in zip(launchers, sides):
        yield shown(f"50 Python frames deep: wall time under {name}, against a bare run",
                    ratio(times, bare).text("×") if all(times) else "it saw no Python frames")


def top_lines(weights: collections.Counter[int]) -> dict[int, float]:
    return {line: weight / weights.total() for line, weight in weights.most_common(TOP_LINES)}


def agreement() -> Target:
    """Each line of the program with all that it calls, as py-spy alone has no rows for C."""
    ours, theirs = collections.Counter[int](), collections.Counter[int]()
    profiler = Xagent()
    profiler.record(ARRAYS)
    report = run([XAGENT, "report", "--json", "--by", "line", "--focus", "crunch", profiler.file])
    for row in json.loads(report)["rows"]:
        if found := re.search(r"arrays.py:(\d+)$", row["name"]):
            ours[int(found[1])] += row["total"]
    profiler.file.unlink()
    output_under(py_spy(profiler), ARRAYS)
    for line, count in re.findall(r"crunch \(\S*arrays.py:(\d+)\).* (\d+)$",
                                  profiler.file.read_text(), re.MULTILINE):
        theirs[int(line)] += int(count)
    tops = top_lines(ours), top_lines(theirs)
    detail = " against ".join(", ".join(f"line {line} {share:.0%}" for line, share in top.items())
                              for top in tops)
    return at_least(f"numpy and threads: of the top {TOP_LINES} lines, those that py-spy has too",
                    len(tops[0].keys() & tops[1].keys()), TOP_LINES, detail=detail)


def measure(session: Session) -> Iterator[Target]:
    merged, native = alternate([Xagent(), NativeXagent()], session.rounds(12),
                               lambda it: it.record(DEEP))
    points = estimate((one.handler_us - other.handler_us) * HZ / 1e4
                      for one, other in zip(merged, native))
    yield at_most("50 Python frames deep: added CPU above native stacks alone", points, 1,
                  " points", handler_text(merged, native))
    yield from slowdowns(session)
    if shutil.which("py-spy"):
        yield agreement()
    else:
        yield shown("numpy and threads: the top lines beside py-spy's", "py-spy is not on PATH")
