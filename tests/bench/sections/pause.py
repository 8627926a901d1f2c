"""A sample's pause against that of an empty handler."""
from collections.abc import Iterator

from costs import pauses
from profilers import EmptyHandler, Xagent
from results import Session, Target, at_most, estimate, number, ratio

HZ = 4000


def measure(session: Session) -> Iterator[Target]:
    empty, ours = pauses([EmptyHandler(HZ), Xagent(HZ)], session.rounds(61))
    medians = [[pause.median_us for pause in side] for side in (ours, empty)]
    means = [[pause.mean_us for pause in side] for side in (ours, empty)]

    def both(sides: list[list[float]]) -> str:
        return " against ".join(f"{number(estimate(side).value)} µs" for side in sides)

    what = f"Median pause at {HZ:,} Hz against the empty handler's"
    yield at_most(what, ratio(*medians), 1.15, "×", both(medians))
    yield at_most("The same, against the looser bound", ratio(*medians), 1.25, "×")
    handler = estimate(pause.handler_us for pause in ours).value
    yield at_most("Mean pause against the empty handler's, writes included", ratio(*means), 1.15,
                  "×", f"{both(means)}; handler {number(handler)} µs")
