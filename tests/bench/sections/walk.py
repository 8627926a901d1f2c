"""The walk alone, warm and cold and in both modes, as walk.c times it."""
from collections.abc import Iterator

from results import Session, Target, at_most, estimate, shown
from running import BUILD, run


def measure(session: Session) -> Iterator[Target]:
    runs = [[line.split() for line in run([BUILD / "tests/bench/walk"]).splitlines()[1:]]
            for _ in range(session.rounds(3))]
    for rows in zip(*runs):
        callers, frames = rows[0][:2]
        what = f"The walk alone, {frames} frames, {callers} callers"
        yield at_most(what, estimate(float(row[2]) for row in rows), 10, " ns a frame")
        yield at_most("The same against a frame-pointer walk",
                      estimate(float(row[4]) for row in rows), 2, "×")
        yield at_most("The same with `--unwind dwarf` against `auto`",
                      estimate(float(row[6]) for row in rows), 1.1, "×")
    for mode, column in ("auto", 7), ("dwarf", 8):
        yield shown(f"A rule cache miss with `--unwind {mode}`, the table in the CPU's cache",
                    estimate(float(rows[0][column]) for rows in runs).text(" ns"))
