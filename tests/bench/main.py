"""Measures xagent against its targets and its peers, and prints Markdown.

Each section's rows go to stderr as it ends, and the whole tables to stdout at the end.
"""
import argparse
import importlib
import os
import platform
import re
import signal
import sys
import time
from pathlib import Path

from results import PEER_HEADING, WHOLE_HEADING, Session, Target, not_measured, table, target_table
from running import AGENT, Failure, write_back

# Each is a module in sections/ whose `measure` yields its rows.
DEFAULT_SECTIONS = ["whole", "pause", "walk", "startup", "cc1plus", "memory", "large", "llvm",
                    "threads", "libraries", "idle", "converter", "report", "peers", "steady",
                    "heap", "locks", "python", "top"]
SECTIONS = [*DEFAULT_SECTIONS, "diff"]


def section_names(text: str) -> list[str]:
    names = text.lower().replace(",", " ").split()
    for name in names:
        if name not in SECTIONS:
            raise argparse.ArgumentTypeError(f"no section {name}; there are {', '.join(SECTIONS)}")
    return names


def run_section(name: str, session: Session) -> list[Target]:
    """A section that fails keeps the rows that it had, and gets one that says why."""
    start = time.monotonic()
    targets: list[Target] = []
    try:
        for target in importlib.import_module(f"sections.{name}").measure(session):
            targets.append(target)
    except Exception as error:
        reason = error if isinstance(error, Failure) else repr(error)
        targets.append(not_measured(f"Section `{name}`", reason))
    print(f"{name}, {time.monotonic() - start:.0f} s\n", file=sys.stderr)
    if targets:
        print(f"{target_table(targets)}\n", file=sys.stderr)
    return targets


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release().split('-')[0]}; load {os.getloadavg()[0]:.1f} at the start")


def main() -> int:
    """Returns 1 if something could not be measured. A missed target is a result."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", type=section_names, default=DEFAULT_SECTIONS)
    parser.add_argument("--quick", action="store_true", help="few rounds: only shows that it works")
    options = parser.parse_args()
    session = Session(options.quick)
    heading = machine() + (". A quick run: do not quote it." if session.quick else ".")
    # So that servers and scratch files are cleared away, as they are after Ctrl-C.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    write_back(AGENT)
    targets = [target for name in options.only for target in run_section(name, session)]
    print(heading)
    if session.whole_rows:
        print(f"\n### Whole runs\n\n{table(WHOLE_HEADING, session.whole_rows)}")
    if session.peer_rows:
        print(f"\n### Beside the peers\n\n{table(PEER_HEADING, session.peer_rows)}")
    if targets:
        print(f"\n### Targets\n\n{target_table(targets)}")
    return int(any(not target.target for target in targets))


if __name__ == "__main__":
    sys.exit(main())
