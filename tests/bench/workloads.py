"""The programs that are profiled."""
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from running import ROOT, SCRATCH, WORKLOADS, Command, Failure, run

SOURCES = ROOT / "tests/workloads"
PYTHON_WORK = ROOT / "tests/bench/programs/work.py"
DEFAULT_STACK_COPY, DEEP_STACK_COPY = 8192, 20480
REDIS_REQUESTS = 150_000
REDIS_START_SECONDS = 20


@dataclass(frozen=True)
class Workload:
    command: Command
    stack_copy: int = DEFAULT_STACK_COPY
    """The bytes of stack that perf needs to finish nearly all of its stacks."""
    load: Callable[[], None] | None = None


def sqlite() -> Workload:
    return Workload(["/usr/bin/sqlite3", ":memory:", f".read '{SOURCES / 'query.sql'}'"],
                    DEEP_STACK_COPY)


def python() -> Workload:
    return Workload(["/usr/bin/python3", PYTHON_WORK, 80])


def cc1plus() -> Workload:
    """The compiler proper, without its driver, so that every profiler has one process to follow."""
    source = SCRATCH / "templates.ii"
    run(["g++", "-O2", "-E", SOURCES / "templates.cc", "-o", source])
    compiler = Path(run(["g++", "-print-prog-name=cc1plus"]).strip())
    return Workload([compiler, "-quiet", "-fpreprocessed", "-O2", source, "-o", "templates.s"],
                    DEEP_STACK_COPY)


def redis() -> Workload:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = SCRATCH / "redis.log"
    address = ["-h", "127.0.0.1", "-p", port]

    def load() -> None:
        """Sends nothing until this server's own log says that it has the port."""
        deadline = time.monotonic() + REDIS_START_SECONDS
        while not (log.exists() and "Ready to accept" in log.read_text()):
            if time.monotonic() > deadline:
                raise Failure("redis-server did not start")
            time.sleep(0.01)
        try:
            run(["redis-benchmark", *address, "-q", "-n", REDIS_REQUESTS, "-c", 8, "-P", 64,
                 "-r", 10_000, "-t", "set,get,incr,hset,zadd"], log="client")
            run(["redis-cli", *address, "shutdown", "nosave"], log="client")
        finally:
            log.unlink()

    return Workload(["/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                     "--logfile", log], load=load)


REAL: dict[str, Callable[[], Workload]] = {
    "sqlite3": sqlite, "python3": python, "cc1plus": cc1plus, "redis-server": redis}
SAMPLES: dict[str, Callable[[], Workload]] = {
    "shares": lambda: Workload([WORKLOADS / "shares", 0.5]),
    "phases": lambda: Workload([WORKLOADS / "phases"]),
    "inlined": lambda: Workload([WORKLOADS / "inlined"]),
}
