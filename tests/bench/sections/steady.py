"""A minute of steady load: bytes a sample on sqlite3, and memory beside it on ever new stacks."""
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import generate
from profilers import Xagent
from results import Session, Target, at_most
from running import SCRATCH, Failure, started
from sections import memory
from workloads import SOURCES

SECONDS = 60
POLL_SECONDS = 0.25
# More than any machine finishes; the run is ended by the clock.
QUERY_REPEATS = 1000
FLAT_KB = 64


def private_dirty_kb(process: subprocess.Popen[bytes]) -> int:
    if process.poll() is not None:
        raise Failure(f"a steady load ended early with status {process.returncode}")
    totals = Path(f"/proc/{process.pid}/smaps_rollup").read_text()
    return int(re.findall(r"Private_Dirty:\s*(\d+)", totals)[0])


def measure(session: Session) -> Iterator[Target]:
    seconds = session.rounds(SECONDS)
    script = SCRATCH / "steady.sql"
    script.write_text(((SOURCES / "query.sql").read_text() + "drop table t;\n") * QUERY_REPEATS)
    on_sqlite, on_chains = Xagent(), Xagent(memory.HZ)
    on_sqlite.file = SCRATCH / "steady-sqlite.xag"
    on_chains.file = SCRATCH / "steady-chains.xag"
    chains_command = [generate.program(generate.SMALL_BLOCKS), 1, 0, 2 * seconds]
    sizes = []
    with (started(["sqlite3", ":memory:", f".read '{script}'"], on_sqlite.settings(), "sqlite"),
          started(chains_command, on_chains.settings(), "chains") as chains):
        for _ in range(int(seconds / POLL_SECONDS)):
            time.sleep(POLL_SECONDS)
            sizes.append(private_dirty_kb(chains))

    samples, = on_sqlite.info("samples")
    yield at_most(f"Bytes a sample on {seconds} s of sqlite3",
                  on_sqlite.file.stat().st_size / samples, 8, detail=f"{samples:,} samples")
    early, late = max(sizes[:len(sizes) // 4]), max(sizes)
    yield at_most(f"Growth of private dirty memory after the first quarter of {seconds} s",
                  late - early, FLAT_KB, " KB", f"the whole process, {early:,} KB to {late:,} KB")
