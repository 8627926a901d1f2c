"""A first report with inlines and lines against perf's, on a program with large debug data."""
from collections.abc import Iterator

import running
from peers import Perf
from profilers import Xagent
from results import Session, Target, at_least, number
from running import XAGENT, TooSlow
from workloads import DEFAULT_STACK_COPY, PYTHON_WORK

COMMAND = ["/usr/bin/python3-dbg", PYTHON_WORK, 20]
TIMES_FASTER = 10
PERF_SECONDS = 20


def measure(session: Session) -> Iterator[Target]:
    agent, perf = Xagent(), Perf(DEFAULT_STACK_COPY)
    agent.time(COMMAND)
    ours = running.measure([XAGENT, "report", "--by", "line", agent.file]).wall_ns / 1e9
    perf.time(COMMAND)
    limit = max(session.rounds(PERF_SECONDS), (TIMES_FASTER + 1) * ours)
    try:
        theirs = running.measure(["perf", "report", "--inline", "--stdio", "-i", perf.file],
                                 limit=limit).wall_ns / 1e9
        detail = f"{number(theirs)} s"
    except TooSlow:
        theirs, detail = limit, f"over {number(limit)} s, when perf was stopped"
    yield at_least("First report on python3-dbg: faster than `perf report --inline`", theirs / ours,
                   TIMES_FASTER, "×", f"{number(ours)} s against {detail}")
