"""A thousand sleeping threads under the wall clock."""
from collections.abc import Iterator

from profilers import Profiler, Xagent
from results import Session, Target, at_most, estimate, number, shown
from running import BUILD, Usage, alternate

THREADS = 1000
SLEEP_MS = 2500
# In the short run, the mutex waiters are still being woken ever more seldom.
LONG_SLEEP_MS = 20_000


def while_asleep(sleep_ms: int, runs: list[Usage]) -> Target:
    asleep = [[int(word) for word in run.output.split()] for run in runs]
    return at_most(f"{THREADS:,} idle threads with `-e wall`, over {number(sleep_ms / 1e3)} s",
                   estimate(100 * cpu_ns / wall_ns for cpu_ns, wall_ns in asleep), 0.3,
                   "% of a core")


def measure(session: Session) -> Iterator[Target]:
    program = BUILD / "tests/programs/idle_threads"
    agent = Xagent(event="wall")
    yield while_asleep(LONG_SLEEP_MS, [agent.time([program, THREADS, LONG_SLEEP_MS])[0]
                                       for _ in range(session.rounds(3))])
    ours, bare = alternate([agent, Profiler()], session.rounds(3),
                           lambda profiler: profiler.time([program, THREADS, SLEEP_MS])[0])
    yield while_asleep(SLEEP_MS, ours)
    added_ms = estimate((one.cpu_ns - other.cpu_ns) / 1e6 for one, other in zip(ours, bare))
    wall_ms = estimate(run.wall_ns / 1e6 for run in ours).value
    yield shown("The same: CPU added to the whole run, with the threads' start and end",
                f"{added_ms.text(' ms')}; {number(100 * added_ms.value / wall_ms)}% of a core "
                f"over {number(wall_ms / 1e3)} s")
