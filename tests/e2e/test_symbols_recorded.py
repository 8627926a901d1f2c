"""Names in real recordings."""
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest

import xag
from support import record, run, stage, xagent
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


def library_share_by_addr2line(recording, program):
    """Which instruction an interrupt lands on depends on the processor, and so does this share."""
    hidden = program.rename(program.with_name("hidden"))
    shares = {name.split("+")[1]: share for name, share in self_shares(recording).items()
              if name.startswith(f"{program.name}+0x")}
    places = run(["addr2line", "-e", hidden, *shares]).stdout.splitlines()
    hidden.rename(program)
    return sum(share for share, place in zip(shares.values(), places) if "/random." in place)


def test_inlined_library_code_carries_the_time_under_main(folder):
    program = Path(shutil.copy(stage() / "workloads/inlined", folder))
    recording = record(folder, [program])
    expected = pytest.approx(library_share_by_addr2line(recording, program), abs=0.02)
    assert expected.expected > 0.5
    in_code = sum(weight for frames, weight in recording.stacks if is_code(frames[-1]))
    in_library = sum(weight for frames, weight in recording.stacks
                     if "main" in frames and frames[-1].startswith("std::"))
    assert in_library / in_code == expected
    by_function = self_shares(recording)
    assert sum(share for name, share in by_function.items() if name.startswith("std::")) == expected
    by_line = self_shares(recording, "--by", "line")
    assert sum(share for name, share in by_line.items() if "random." in name) == expected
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
