"""Names for generated code, from perf maps and jitdump files."""
import os
import shutil
import struct
import time
from pathlib import Path

import pytest

from support import Recording, record, require, run, xagent
from symbolizing import SOURCES, Answer

PID = 4242
NOW = time.time_ns()


def resolve(folder, addresses, started=0):
    """The files are looked for in `folder` as a sysroot, so no test touches the real /tmp."""
    return Answer(folder, addresses, "-r", folder, "-j", PID, "-s", started, "/work", timeout=20)


@pytest.fixture
def perf_map(folder):
    (folder / "tmp").mkdir()
    return folder / f"tmp/perf-{PID}.map"


@pytest.fixture
def dump(folder):
    (folder / "work").mkdir()
    return folder / f"work/jit-{PID}.dump"


def dump_of(*records, padding=0):
    header = struct.pack("6I2Q", 0x4A695444, 1, 40, 62, padding, PID, 0, 0)
    return header + b"".join(struct.pack("2IQ", kind, 16 + len(body), 0) + body
                             for kind, body in records)


def load(index, address, size, name):
    return 0, struct.pack("2I4Q", PID, PID, address, address, size, index) + name + bytes(1 + size)


def lines(address, *entries):
    return 2, struct.pack("2Q", address, len(entries)) + b"".join(
        struct.pack("Q2I", at, line, 0) + file + b"\0" for at, line, file in entries)


def move(index, old, new, size):
    return 1, struct.pack("2I5Q", PID, PID, new, old, new, size, index)


@pytest.mark.parametrize("label, name, file, line", [
    ("JS:*fib /my app/main.js:12:13", "fib", "/my app/main.js", 12),
    ("LazyCompile:~get size node:internal/util:7", "get size", "node:internal/util", 7),
    ("JS:^ file:///app/main.mjs:3:1", "(anonymous)", "/app/main.mjs", 3),
    ("Builtin:ArrayPrototypeSort", "Builtin:ArrayPrototypeSort", "", 0),
    ("long demo.Work$Inner.spin(int, long[])", "demo.Work$Inner.spin", "", 0),
    ("StubRoutines (1)", "StubRoutines (1)", "", 0),
    ("py::Tree.walk:/app/tree.py", "py::Tree.walk", "/app/tree.py", 0),
])
def test_labels_of_each_runtime(folder, perf_map, label, name, file, line):
    perf_map.write_text(f"1000 10 {label}\n")
    [frame] = resolve(folder, [0x1008]).frames
    assert (frame.name, frame.definition_file, frame.definition_line) == (name, file, line)


def test_a_map_names_only_what_it_covers(folder, perf_map):
    perf_map.write_bytes(b"0x0000000000001000 0x10 first\r\n\n1020  10\tsecond one")
    answer = resolve(folder, [0xfff, 0x1000, 0x100f, 0x1010, 0x102f])
    assert [frame.name for frame in answer.frames] == \
        ["[jit]+0xfff", "first", "first", "[jit]+0x1010", "second one"]
    assert answer.warnings == ""


def test_a_reused_address_gets_the_last_name_and_a_warning(folder, perf_map):
    perf_map.write_text("1000 10 JS:~same /a.js:1:1\n1000 10 JS:*same /a.js:1:1\n")
    assert resolve(folder, [0x1004]).warnings == ""
    perf_map.write_text("1000 10 earlier\n1002 10 later\n")
    answer = resolve(folder, [0x1004])
    assert answer.names == {"later"} and "reused 1 of" in answer.warnings


def test_a_corrupt_map_keeps_its_good_lines(folder, perf_map):
    perf_map.write_bytes(b"\xff\x00 junk\n-1 5 negative\n1000 10 good\n" + b"x" * 100_000 + b"\n20")
    answer = resolve(folder, [0x1000])
    assert answer.names == {"good"} and "corrupt" in answer.warnings


def test_a_map_left_by_an_earlier_process_is_not_used(folder, perf_map):
    perf_map.write_text("1000 10 stale\n")
    os.utime(perf_map, ns=(0, NOW - 60 * 10**9))
    answer = resolve(folder, [0x1000], started=NOW)
    assert answer.names == {"[jit]+0x1000"} and "another process" in answer.warnings


def test_a_missing_map_and_a_fifo_are_explained(folder, perf_map):
    assert "left no /tmp/perf-PID.map" in resolve(folder, [0x1000]).warnings
    os.mkfifo(perf_map)
    assert "not a regular file" in resolve(folder, [0x1000]).warnings


def test_a_dump_with_loads_moves_and_other_records(folder, dump):
    dump.write_bytes(dump_of(load(1, 0x1000, 16, b"stays"), (2, b"lines"),
                             load(2, 0x2000, 16, b"moves"), move(2, 0x2000, 0x3000, 16), (3, b"")))
    answer = resolve(folder, [0x100f, 0x1010, 0x2000, 0x3008])
    assert [frame.name for frame in answer.frames] == ["stays", "[jit]+0x1010", "moves", "moves"]
    assert answer.warnings == ""


def test_the_lines_of_a_dump_move_with_their_code_and_outrank_a_map(folder, dump, perf_map):
    perf_map.write_text("1000 10 work\n")
    dump.write_bytes(dump_of(
        lines(0x1000, (0x1002, 5, b"/a.c"), (0x1004, 6, b"\xff"), (0x1008, 9, b"/b.h")),
        load(1, 0x1000, 16, b"work"), move(1, 0x1000, 0x3000, 16),
        lines(0x5000, (0x5000, 1, b"/other.c")), load(2, 0x4000, 16, b"plain")))
    answer = resolve(folder, [0x1000, 0x1003, 0x1004, 0x100f, 0x3005, 0x4000])
    assert [(frame.file, frame.line) for frame in answer.frames] == \
        [("", 0), ("/a.c", 5), ("/a.c", 6), ("/b.h", 9), ("/a.c", 6), ("", 0)]


@pytest.mark.parametrize("first, second, line", [
    (b"/a.js", b"/a.js", 4), (b"\x93\2\0\0+", b"\x93\2\0\0+", 4),
    (b"\x93\2\0\0+", b"\x87\2\0\0+", 2)], ids=["sound", "garbled", "garbled and of two files"])
def test_the_lines_of_v8_are_shifted_and_may_lack_their_file(folder, dump, first, second, line):
    dump.write_bytes(dump_of(lines(0x1000, (0x1040, 3, first), (0x1048, 4, second)),
                             load(1, 0x1000, 16, b"JS:*f /a.js:2:1"), padding=0xDEADBEEF))
    [frame] = resolve(folder, [0x1008]).frames
    assert (frame.file, frame.line) == ("/a.js", line)


@pytest.mark.parametrize("base", ["home/user", "work", "tmp"])
def test_a_dump_is_found_in_a_folder_of_its_run(folder, monkeypatch, base):
    monkeypatch.setenv("HOME", "/home/user")
    for run_name, name, age in (("a", b"stale", 60), ("b", b"fresh", 0), ("c", b"stale", 60)):
        path = folder / base / f".debug/jit/java-jit-{run_name}/jit-{PID}.dump"
        path.parent.mkdir(parents=True)
        path.write_bytes(dump_of(load(1, 0x1000, 16, name)))
        os.utime(path, ns=(0, NOW - age * 10**9))
    assert resolve(folder, [0x1000], started=NOW).names == {"fresh"}


@pytest.mark.parametrize("cut", [1, 20, 40, 70])
def test_a_truncated_dump_keeps_its_whole_records(folder, dump, cut):
    dump.write_bytes(dump_of(load(1, 0x1000, 16, b"whole"), load(2, 0x2000, 16, b"torn"))[:-cut])
    answer = resolve(folder, [0x1000])
    assert answer.names == {"whole"} and "truncated or corrupt" in answer.warnings


def assert_named_and_packed(folder, recording, name):
    pid = recording.result.stdout.split()[0]
    try:
        stacks = recording.stacks
        xagent("pack", recording.path)
    finally:
        Path(f"/tmp/perf-{pid}.map").unlink(missing_ok=True)
        (folder / f"jit-{pid}.dump").unlink(missing_ok=True)
    assert sum(weight for frames, weight in stacks if frames[-1] == name) > recording.weight() / 3
    assert any(frames.count(name) > 5 for frames, _ in stacks)
    assert Recording(recording.path).stacks == stacks


@pytest.mark.parametrize("flag", ["--perf-basic-prof", "--perf-prof"])
def test_javascript_names_from_node(folder, flag):
    require("node")
    shutil.copy(SOURCES / "spin.js", folder)
    recording = record(folder, [shutil.which("node"), flag, "spin.js"], unprivileged=False)
    assert_named_and_packed(folder, recording, "fibonacci")


def test_java_names(folder):
    require("java", "javac")
    run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", folder, SOURCES / "Spin.java"])
    recording = record(folder, ["java", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit",
                                "-XX:+PreserveFramePointer", "-cp", folder, "Spin"])
    assert_named_and_packed(folder, recording, "Spin.fibonacci")
