"""A thousand sleeping threads under the wall clock."""
from collections.abc import Iterator

from profilers import Profiler, Xagent
from results import Session, Target, at_most, estimate, number, shown
from running import BUILD, alternate

THREADS = 1000
SLEEP_MS = 2500


def measure(session: Session) -> Iterator[Target]:
    command = [BUILD / "tests/programs/idle_threads", THREADS, SLEEP_MS]
    ours, bare = alternate([Xagent(event="wall"), Profiler()], session.rounds(2),
                           lambda profiler: profiler.time(command)[0])
    asleep = [[int(word) for word in run.output.split()] for run in ours]
    yield at_most(f"{THREADS:,} idle threads with `-e wall`, while they sleep",
                  estimate(100 * cpu_ns / wall_ns for cpu_ns, wall_ns in asleep), 0.3,
                  "% of a core")
    added_ms = estimate((one.cpu_ns - other.cpu_ns) / 1e6 for one, other in zip(ours, bare))
    wall_ms = estimate(run.wall_ns / 1e6 for run in ours).value
    yield shown("The same: CPU added to the whole run, with the threads' start and end",
                f"{added_ms.text(' ms')}; {number(100 * added_ms.value / wall_ms)}% of a core "
                f"over {number(wall_ms / 1e3)} s")
