"""Does `xagent diff` find one function in a hundred that grows from 5% to 6%, and nothing else?

Each trial records the program before, again unchanged, and after: three runs, one at a time.
"""
import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ.get("XAGENT_BUILD", Path(__file__).resolve().parents[2] / "build"))
HZ = 10_000
BEFORE_PERCENT, AFTER_PERCENT = 5, 6
LEAST_FOUND, LEAST_QUIET = 0.9, 0.8


@dataclass
class Trial:
    found: bool
    covered: bool
    quiet: bool
    margin: float


def record(path: Path, percent: int, seconds: float) -> Path:
    if not path.exists():
        settings = {"LD_PRELOAD": str(BUILD.resolve() / "libxagent.so"), "XAGENT_HZ": str(HZ),
                    "XAGENT_OUTPUT": str(path)}
        subprocess.run([str(BUILD / "tests/programs/hundred"), str(percent), str(seconds)],
                       env={**os.environ, **settings}, check=True, timeout=60 + 30 * seconds)
    return path


def compare(before: Path, after: Path) -> bytes:
    return subprocess.check_output([BUILD / "xagent", "diff", "--json", before, after], timeout=300)


def run_trial(folder: Path, number: int, seconds: float) -> Trial:
    again = record(folder / f"again-{number}.xag", BEFORE_PERCENT, seconds)
    before = record(folder / f"before-{number}.xag", BEFORE_PERCENT, seconds)
    after = record(folder / f"after-{number}.xag", AFTER_PERCENT, seconds)
    rows = json.loads(compare(before, after))["rows"]
    subject = next(row for row in rows if row["name"] == "subject")
    same = json.loads(compare(before, again))
    changes = [same["total"], *same["rows"], *(row["weight"] for row in same["rows"])]
    return Trial(
        found=subject["significant"] and subject["low"] > 0,
        covered=subject["low"] <= (AFTER_PERCENT - BEFORE_PERCENT) / 100 <= subject["high"],
        quiet=not any(change["significant"] for change in changes),
        margin=(subject["high"] - subject["low"]) / 2)


def main(arguments: list[str] | None = None) -> int:
    """Prints the figures, and returns 1 if they miss their targets."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=10, help="of CPU time a run")
    parser.add_argument("--keep", type=Path, help="a folder to keep recordings in, and reuse them")
    options = parser.parse_args(arguments or [])
    with tempfile.TemporaryDirectory(prefix="xagent-diff-") as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        trials = [run_trial(folder, number, options.seconds) for number in range(options.trials)]
    count = len(trials)
    found = sum(trial.found for trial in trials)
    quiet = sum(trial.quiet for trial in trials)
    margins = sorted(trial.margin for trial in trials)
    print(f"diff, {options.seconds:g} CPU-seconds a side at {HZ:,} Hz")
    print(f"  {BEFORE_PERCENT}% to {AFTER_PERCENT}% found: {found} of {count}")
    print(f"  true change inside the interval: {sum(t.covered for t in trials)} of {count}")
    print(f"  median margin: {100 * margins[count // 2]:.2f} points")
    print(f"  no change, nothing flagged: {quiet} of {count}")
    return 0 if found >= LEAST_FOUND * count and quiet >= LEAST_QUIET * count else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
