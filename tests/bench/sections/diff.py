"""Trials of `xagent diff` on real runs. At 300 CPU-seconds, they run only when named."""
from collections.abc import Iterator

import diff_trials
from results import Session, Target, at_least
from running import SCRATCH

TRIALS = 10
SECONDS = 10


def measure(session: Session) -> Iterator[Target]:
    count, seconds = session.rounds(TRIALS), session.rounds(SECONDS)
    trials = [diff_trials.run_trial(SCRATCH, number, seconds) for number in range(count)]
    detail = f"{count} trials of {seconds} CPU-seconds a side"
    yield at_least("`diff` finds a function that grows from 5% to 6%",
                   100 * sum(trial.found for trial in trials) / count,
                   100 * diff_trials.LEAST_FOUND, "%", detail)
    yield at_least("`diff` flags nothing when nothing changed",
                   100 * sum(trial.quiet for trial in trials) / count,
                   100 * diff_trials.LEAST_QUIET, "%", detail)
