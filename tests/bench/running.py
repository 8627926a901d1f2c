"""Where things are, and how a command is run and timed."""
import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("XAGENT_BUILD", ROOT / "build"))
PROGRAMS = BUILD / "tests/bench/programs"
WORKLOADS = BUILD / "tests/workloads"
XAGENT = BUILD / "xagent"
AGENT = BUILD / "libxagent.so"
HOOKS = BUILD / "libxagent-hooks.so"
TIME_LIMIT = 120

_scratch = tempfile.TemporaryDirectory(prefix="xagent-bench-")
SCRATCH = Path(_scratch.name)
# No symbol server, and no settings of the user's.
ENVIRONMENT = {"PATH": os.environ["PATH"], "HOME": str(SCRATCH), "LC_ALL": "C"}

Command = Sequence[object]
Key = TypeVar("Key")
Value = TypeVar("Value")


class Failure(Exception):
    """A measurement could not be taken; the message says why."""


class TooSlow(Failure):
    """A command was ended at its time limit."""


@dataclass(frozen=True)
class Usage:
    wall_ns: int
    cpu_ns: int
    peak_kb: int
    parent_cpu_ns: int
    parent_peak_kb: int
    output: str

    @staticmethod
    def read(path: Path, output: str) -> "Usage":
        wall, cpu, peak, parent_cpu, parent_peak = map(int, path.read_text().split())
        return Usage(wall, cpu, peak, parent_cpu, parent_peak, output)


@contextlib.contextmanager
def started(command: Command, settings: Mapping[str, object] | None = None,
            log: str = "log") -> Iterator[subprocess.Popen[bytes]]:
    """Output goes to LOG.out and LOG.err. The command and its children end with the block."""
    environment = ENVIRONMENT | {name: str(value) for name, value in (settings or {}).items()}
    with open(SCRATCH / f"{log}.out", "wb") as out, open(SCRATCH / f"{log}.err", "wb") as err:
        try:
            process = subprocess.Popen([str(word) for word in command], stdin=subprocess.DEVNULL,
                                       stdout=out, stderr=err, cwd=SCRATCH, env=environment,
                                       start_new_session=True)
        except FileNotFoundError as error:
            raise Failure(f"{command[0]} is not installed") from error
    try:
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def run(command: Command, *, limit: float = TIME_LIMIT, log: str = "log",
        meanwhile: Callable[[], None] | None = None) -> str:
    """Returns the command's output."""
    with started(command, log=log) as process:
        if meanwhile:
            meanwhile()
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired as error:
            raise TooSlow(f"not done after {limit:g} s") from error
    if status != 0:
        said = " ".join((SCRATCH / f"{log}.err").read_text(errors="replace").split())
        raise Failure(f"status {status}: {said[:200]}")
    return (SCRATCH / f"{log}.out").read_text(errors="replace")


def measured(command: Command, path: Path, settings: Mapping[str, object]) -> Command:
    """The command, with settings for it alone, made to leave its Usage in a file."""
    return [PROGRAMS / "measure", path, *(f"{name}={value}" for name, value in settings.items()),
            *command]


def measure(command: Command, settings: Mapping[str, object] | None = None, *,
            limit: float = TIME_LIMIT, meanwhile: Callable[[], None] | None = None) -> Usage:
    path = SCRATCH / "usage"
    output = run(measured(command, path, settings or {}), limit=limit, meanwhile=meanwhile)
    return Usage.read(path, output)


def alternate(contenders: Sequence[Key], rounds: int,
              trial: Callable[[Key], Value]) -> list[list[Value]]:
    """Each contender's results. They take turns, and each round has another one first."""
    results: list[list[Value]] = [[] for _ in contenders]
    for number in range(rounds):
        for turn in range(len(contenders)):
            index = (number + turn) % len(contenders)
            results[index].append(trial(contenders[index]))
    return results


def write_back(path: Path) -> None:
    """Pages of a file that was just written count as dirty memory of whoever maps them."""
    with open(path, "rb") as file:
        os.fsync(file.fileno())
