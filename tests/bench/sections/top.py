"""What `xagent top` costs on a terminal, while a recording of any age grows."""
import os
import pty
import re
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from results import Session, Target, at_most, number
from running import ENVIRONMENT, SCRATCH, XAGENT, Failure, started
from sections.converter import FEW, MANY, SAME_MEMORY, write_recordings
from workloads import PYTHON_WORK

MOST_PERCENT = 2
SAMPLES_A_SECOND = 1000
WARM_SECONDS = 5


def cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def drain(terminal: int, output: bytearray) -> None:
    try:
        while True:
            output += os.read(terminal, 65536)
    except OSError:
        os.close(terminal)


def watch(target: object, seconds: int, each_second: Callable[[], object]) -> tuple[float, float]:
    """The percentage of a core once the first names are known, and the peak memory in MB."""
    master, terminal = pty.openpty()
    output = bytearray()
    threading.Thread(target=drain, args=(master, output), daemon=True).start()
    with subprocess.Popen([str(XAGENT), "top", str(target)], stdin=terminal, stdout=terminal,
                          stderr=terminal, env=ENVIRONMENT | {"TERM": "xterm"}) as top:
        os.close(terminal)
        marks = []
        for _ in range(WARM_SECONDS + seconds):
            each_second()
            time.sleep(1)
            marks.append((cpu_ns(top.pid), time.monotonic_ns()))
        peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{top.pid}/status").read_text())
        top.terminate()
    if peak is None or b"%" not in output:
        raise Failure("top showed no table")
    (first_cpu, first_ns), (last_cpu, last_ns) = marks[WARM_SECONDS - 1], marks[-1]
    return 100 * (last_cpu - first_cpu) / (last_ns - first_ns), int(peak[1]) / 1024


def watch_growing(path: Path, seconds: int) -> tuple[float, float]:
    """Cuts the last seconds off a made-up recording, and gives them back one by one."""
    data = path.read_bytes()
    step = len(data) * SAMPLES_A_SECOND // int(path.stem)
    starts = range(len(data) - step * (WARM_SECONDS + seconds), len(data), step)
    parts = (data[start:start + step] for start in starts)
    os.truncate(path, starts[0])
    with open(path, "ab", buffering=0) as file:
        return watch(path, seconds, lambda: file.write(next(parts)))


def measure(session: Session) -> Iterator[Target]:
    seconds = session.rounds(20)
    old, young = (watch_growing(path, seconds) for path in write_recordings(MANY, FEW))
    yield at_most("`top` on a recording of 2.8 hours that grows", old[0], MOST_PERCENT,
                  "% of a core", f"{number(young[0])}% on one of 17 minutes")
    yield at_most("The same: memory against the shorter one", old[1] / young[1], SAME_MEMORY, "×",
                  f"{number(old[1])} MB against {number(young[1])} MB")
    loop = f"while :; do /usr/bin/python3 {PYTHON_WORK} 20; done"
    with started([XAGENT, "record", "--rotate-time=2s", "-o", SCRATCH / "top.xag", "--",
                  "sh", "-c", loop]) as recorder:
        percent, peak_mb = watch(recorder.pid, seconds, lambda: None)
    yield at_most("`top` on one Python process after another, with a new piece every 2 s", percent,
                  MOST_PERCENT, "% of a core", f"{number(peak_mb)} MB")
