"""Wall time added to a short run. After a second with no perf event, the first one is slow."""
import functools
import time
from collections.abc import Iterator

from costs import added_start_up_ms
from profilers import EmptyHandler, Profiler, Xagent, XagentRecord
from results import Session, Target, at_most, estimate, number, shown
from running import PROGRAMS, TIME_LIMIT, Command, alternate, started

COOLING_SECONDS = 1.2
WARM_ROUNDS, COLD_ROUNDS = 100, 9
COLD = "after a second of no perf event"
NO_WORK: Command = ["/bin/true"]
# About 30 ms: long enough for the agent to open its perf event.
SHORT_WORK: Command = [PROGRAMS / "fixed_work", 300]


def warm(profilers: list[Profiler], command: Command, rounds: int) -> list[list[float]]:
    """A sleeping process holds a perf event meanwhile, as a contender may open none."""
    with started(["sleep", TIME_LIMIT], EmptyHandler().settings(), log="holder"):
        EmptyHandler().time(NO_WORK)  # returns once the kernel's perf hooks are on
        return alternate(profilers, rounds, functools.partial(added_start_up_ms, command=command))


def cold(profilers: list[Profiler], command: Command, rounds: int) -> list[list[float]]:
    def trial(profiler: Profiler) -> float:
        time.sleep(COOLING_SECONDS)
        Profiler().time(command)  # wakes the CPU, but not the kernel's perf hooks
        return added_start_up_ms(profiler, command)

    return alternate(profilers, rounds, trial)


def measure(session: Session) -> Iterator[Target]:
    for what, trials, rounds, limit_ms in (("warm", warm, WARM_ROUNDS, 0.5),
                                           (COLD, cold, COLD_ROUNDS, 1.5)):
        ours, empty = trials([Xagent(), EmptyHandler()], NO_WORK, session.rounds(rounds))
        yield at_most(f"Start-up added to /bin/true, {what}", estimate(ours), limit_ms, " ms",
                      f"the empty handler {estimate(empty).text(' ms')}")
    rounds = session.rounds(COLD_ROUNDS)
    bare_ms = estimate(Profiler().time_whole(SHORT_WORK).wall_ns / 1e6 for _ in range(rounds))
    preloaded, recorded = cold([Xagent(), XagentRecord()], SHORT_WORK, rounds)
    yield shown(f"Wall time that a plain preload adds to a short program, {COLD}",
                f"{estimate(preloaded).text(' ms')}; the program {number(bare_ms.value)} ms")
    yield shown("The same under `xagent record`", estimate(recorded).text(" ms"))
