"""The programs that are profiled."""
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from running import PROGRAMS, ROOT, SCRATCH, WORKLOADS, Command, Failure, run

SOURCES = ROOT / "tests/workloads"
PYTHON_WORK = ROOT / "tests/bench/programs/work.py"
DEFAULT_STACK_COPY, DEEP_STACK_COPY = 8192, 20480
SQLITE_ROWS = 600_000
REDIS_REQUESTS = 150_000
SERVER_WAIT_SECONDS = 20
BUILD_FILES = 36
SERVER_REQUESTS = 300


@dataclass(frozen=True)
class Workload:
    command: Command
    stack_copy: int = DEFAULT_STACK_COPY
    """The bytes of stack that perf needs to finish nearly all of its stacks."""
    load: Callable[[], None] | None = None
    works_in_threads: bool = False
    """Whether threads other than the main one do most of the work."""


def wait_for_server(name: str, is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + SERVER_WAIT_SECONDS
    while not is_ready():
        if time.monotonic() > deadline:
            raise Failure(f"{name} did not start")
        time.sleep(0.01)


def sqlite(rows: int = SQLITE_ROWS) -> Workload:
    text = (SOURCES / "query.sql").read_text()
    if str(SQLITE_ROWS) not in text:
        raise Failure(f"query.sql no longer makes {SQLITE_ROWS} rows; change SQLITE_ROWS")
    query = SCRATCH / f"query-{rows}.sql"
    query.write_text(text.replace(str(SQLITE_ROWS), str(rows)))
    return Workload(["/usr/bin/sqlite3", ":memory:", f".read '{query}'"], DEEP_STACK_COPY)


def python(rounds: int = 80) -> Workload:
    return Workload(["/usr/bin/python3", PYTHON_WORK, rounds])


def cc1plus(option: str = "-O2") -> Workload:
    """The compiler proper, without its driver, so that every profiler has one process to follow."""
    source = SCRATCH / "templates.ii"
    run(["g++", "-O2", "-E", SOURCES / "templates.cc", "-o", source])
    compiler = Path(run(["g++", "-print-prog-name=cc1plus"]).strip())
    return Workload([compiler, "-quiet", "-fpreprocessed", option, source, "-o", "templates.s"],
                    DEEP_STACK_COPY)


def redis() -> Workload:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = SCRATCH / "redis.log"
    address = ["-h", "127.0.0.1", "-p", port]

    def load() -> None:
        """Sends nothing until this server's own log says that it has the port."""
        wait_for_server("redis-server",
                        lambda: log.exists() and "Ready to accept" in log.read_text())
        try:
            run(["redis-benchmark", *address, "-q", "-n", REDIS_REQUESTS, "-c", 8, "-P", 64,
                 "-r", 10_000, "-t", "set,get,incr,hset,zadd"], log="client")
            run(["redis-cli", *address, "shutdown", "nosave"], log="client")
        finally:
            log.unlink()

    return Workload(["/usr/bin/redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "",
                     "--logfile", log], load=load)


def build() -> Workload:
    """Many short processes: a driver, a compiler and an assembler for each small file."""
    folder = SCRATCH / "project"
    folder.mkdir(exist_ok=True)
    for number in range(BUILD_FILES):
        (folder / f"part{number}.c").write_text(
            f"long part{number}(const long *values, int count) {{\n"
            "    long sum = 0;\n"
            "    for (int i = 0; i < count; i++)\n"
            f"        sum += values[i] % {number + 3} ? values[i] : i;\n"
            "    return sum;\n"
            "}\n")
    (folder / "Makefile").write_text("parts.so: $(patsubst %.c,%.o,$(wildcard *.c))\n"
                                     "\t$(CC) -shared $^ -o $@\n")
    # The compiler by its path, as the one on PATH may be a cache.
    return Workload(["make", "-j2", "-s", "--always-make", "-C", folder, "CC=/usr/bin/gcc",
                     "CFLAGS=-O2 -fPIC"], DEEP_STACK_COPY)


def thread_server() -> Workload:
    """Its client is this process, which is neither profiled nor counted."""
    path = SCRATCH / "server.socket"

    def ask() -> bool:
        """False while nothing listens."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(SERVER_WAIT_SECONDS)
            if connection.connect_ex(str(path)) != 0:
                return False
            connection.sendall(b"?")
            return connection.recv(1) == b"?"

    def load() -> None:
        try:
            wait_for_server("request_threads", ask)
            if not all(ask() for _ in range(SERVER_REQUESTS - 1)):
                raise Failure("request_threads left a request unanswered")
            with socket.socket(socket.AF_UNIX) as last:
                last.connect(str(path))
        except OSError as error:
            raise Failure(f"request_threads: {error}") from error
        finally:
            path.unlink(missing_ok=True)

    return Workload([PROGRAMS / "request_threads", path.name, SERVER_REQUESTS], load=load,
                    works_in_threads=True)


REAL: dict[str, Callable[[], Workload]] = {
    "sqlite3": sqlite, "python3": python, "cc1plus": cc1plus, "redis-server": redis}
SAMPLES: dict[str, Callable[[], Workload]] = {
    "shares": lambda: Workload([WORKLOADS / "shares", 0.5]),
    "phases": lambda: Workload([WORKLOADS / "phases"]),
    "inlined": lambda: Workload([WORKLOADS / "inlined"]),
}
