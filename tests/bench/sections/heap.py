"""What a heap profile costs, beside heaptrack and jemalloc's own profiler."""
from collections.abc import Callable, Iterator, Sequence

import workloads
from profilers import Profiler, Xagent
from results import Session, Target, at_most, estimate, number, ratio, shown
from running import BUILD, PROGRAMS, SCRATCH, WORKLOADS, Command, Failure, Usage, alternate

JEMALLOC = "libjemalloc.so.2"
LIVE_BLOCKS = 1_000_000
LIVE_KB = LIVE_BLOCKS * 1000 / 1024


class Heaptrack(Profiler):
    name = "heaptrack"

    def time(self, command: Command,
             meanwhile: Callable[[], None] | None = None) -> tuple[Usage, Usage]:
        """Its helper processes count too."""
        settings = list(command[:2]) if command[0] == "env" else []
        return super().time([*settings, "heaptrack", "-o", SCRATCH / "heaptrack",
                             *command[len(settings):]], meanwhile)


class Jemalloc(Profiler):
    def __init__(self, profiles: bool) -> None:
        super().__init__()
        self.profiles = profiles

    def settings(self) -> dict[str, object]:
        return {"LD_PRELOAD": JEMALLOC, "MALLOC_CONF": "prof:true" if self.profiles else ""}


def printed(profiler: Profiler, command: Command, name: str) -> float:
    rows = map(str.split, profiler.time(command)[0].output.splitlines())
    return next(float(row[1]) for row in rows if row[:1] == [name])


def against(ours: Sequence[float], bare: Sequence[float]) -> str:
    return f"{number(estimate(ours).value)} against {number(estimate(bare).value)} ns"


def pairs(session: Session) -> Iterator[Target]:
    command = [WORKLOADS / "calls"]
    bare, ours, plain, sampled = alternate(
        [Profiler(), Xagent(event="alloc"), Jemalloc(False), Jemalloc(True)], session.rounds(9),
        lambda profiler: printed(profiler, command, "malloc"))
    yield at_most("malloc with free against the bare time", ratio(ours, bare), 1.3, "×",
                  against(ours, bare))
    yield shown("The same for jemalloc's profiler, against jemalloc without it",
                f"{ratio(sampled, plain).text('×')}; {against(sampled, plain)}")
    traced = [printed(Heaptrack(), command, "malloc")]
    yield shown("The same for heaptrack", against(traced, bare))


def two_threads(session: Session) -> Iterator[Target]:
    cases = [(profiler, threads) for profiler in (Xagent(event="alloc"), Profiler())
             for threads in (2, 1)]
    two, one, bare_two, bare_one = alternate(cases, session.rounds(9), lambda case: printed(
        case[0], [PROGRAMS / "allocating_threads", case[1]], "malloc"))
    yield at_most("A call with two threads allocating against one", ratio(two, one), 1.1, "×",
                  f"{against(two, one)}; bare {ratio(bare_two, bare_one).text('×')}")


def real_programs(session: Session) -> Iterator[Target]:
    python = ["env", "PYTHONMALLOC=malloc", *workloads.python().command]
    for name, command in ("cc1plus", workloads.cc1plus().command), ("Python on malloc", python):
        ours, bare = alternate([Xagent(event="alloc"), Profiler()], session.rounds(15),
                               lambda profiler: profiler.time(command)[0].cpu_ns)
        added = estimate(100 * (one / other - 1) for one, other in zip(ours, bare))
        try:
            traced = 100 * (Heaptrack().time(command)[0].cpu_ns / estimate(bare).value - 1)
        except Failure:
            yield at_most(f"CPU added to {name}", added, 3, "%", "heaptrack failed")
            continue
        yield at_most(f"CPU added to {name}", added, min(3, traced / 10), "%",
                      f"heaptrack {number(traced)}%")


def memory() -> Iterator[Target]:
    command = [BUILD / "tests/programs/heap_service", "leak", LIVE_BLOCKS]
    ours, bare = (it.time(command)[0].peak_kb for it in (Xagent(event="alloc"), Profiler()))
    yield at_most("The agent's memory with a live heap of 1 GB", ours - bare,
                  round(LIVE_KB / 100 + 4096), " KB")


def measure(session: Session) -> Iterator[Target]:
    yield from pairs(session)
    yield from two_threads(session)
    yield from real_programs(session)
    yield from memory()
