"""Names in real recordings."""
import json
from collections import Counter

import pytest

import xag
from support import record, stage, xagent
from symbolizing import build, build_id, functions


def is_code(name):
    """A busy machine adds to [kernel] and [unsampled], which says nothing about names."""
    return not name.startswith(("[kernel]", "[unsampled]"))


def self_shares(recording, *options):
    report = json.loads(xagent("report", "--json", *options, recording.path).stdout)
    rows = [row for row in report["rows"] if is_code(row["plain_name"])]
    total = sum(row["self"] for row in rows)
    assert total > report["total"] / 2
    shares = Counter()
    for row in rows:  # Overloads have one name.
        shares[row["plain_name"]] += row["self"] / total
    return shares


def test_inlined_library_code_carries_the_time_under_main(folder):
    # The share is near 88%, and a clock that follows the tick takes 250 samples a run.
    recording = record(folder, ["sh", "-c", '"$0"; "$0"; "$0"', stage() / "workloads/inlined"])
    in_code = sum(weight for frames, weight in recording.stacks if is_code(frames[-1]))
    in_library = sum(weight for frames, weight in recording.stacks
                     if "main" in frames and frames[-1].startswith("std::"))
    assert in_library >= 0.8 * in_code
    by_function = self_shares(recording)
    assert sum(share for name, share in by_function.items() if name.startswith("std::")) >= 0.8
    by_line = self_shares(recording, "--by", "line")
    assert sum(share for name, share in by_line.items() if "random." in name) >= 0.8
    assert self_shares(recording, "--no-inline")["main"] >= 0.8


def test_a_rebuild_after_the_recording_is_noticed(folder):
    program = build(folder, "-g")
    recording = record(folder, [program, "1000000"])
    assert ";main;from_second;twin" in xagent("convert", "-f", "folded", recording.path).stdout

    build(folder, "-g", "-O1")
    result = xagent("convert", "--format", "folded", recording.path)
    assert f"{program} (it is from another build" in result.stderr
    assert "program+0x" in result.stdout and "twin" not in result.stdout


@pytest.mark.parametrize("flags", [["-g"], []])
def test_twins_are_two_rows_and_a_cold_part_is_not(folder, flags):
    program = build(folder, *flags)
    epoch = xag.Epoch().module(2, program, bytes.fromhex(build_id(program))).thread()
    for symbol in functions(program):
        if symbol.name in ("twin", "outer", "outer.cold"):
            epoch.sample(symbol.start)
    path = xag.save(folder, epoch.end().chunk())
    rows = json.loads(xagent("report", "--json", "--no-inline", path).stdout)["rows"]
    assert sorted((row["name"].split()[0], row["self"] // xag.PERIOD) for row in rows) == \
        [("outer", 2), ("twin", 1), ("twin", 1)]
