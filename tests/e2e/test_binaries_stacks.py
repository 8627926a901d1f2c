"""Whole stacks in assembly without tables, and on fibers."""
import platform
import re
from pathlib import Path

import pytest

from support import BUILD, ROOT, record, require, run

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="the programs are x86-64's")

SOURCES = ROOT / "tests/programs/stacks"
FAST = {"hz": 4000}
COMPILERS = ["gcc", "clang"]
ASSEMBLY = ["bare_assembly_main.c", "bare_assembly.S"]
CALLS = {
    "main": {"outer"},
    "outer": {"frameless", "nested", "sp_in_slot", "sp_in_register", "sp_behind_rbp", "lends_rbp",
              "continues", "base_in_scratch"},
    "frameless": {"helper"},
    "nested": {"frameless", "helper", "indexed"},
    "indexed": {"helper"},
    "sp_in_slot": {"helper"},
    "sp_in_register": {"frameless"},
    "sp_behind_rbp": {"helper"},
    "lends_rbp": {"overwrites_rbp", "helper"},
    "base_in_scratch": {"described_helper", "helper"},
}


def build(folder, compiler, sources, *flags):
    require(compiler)
    run([compiler, "-O2", *(SOURCES / name for name in sources), *flags, "-o", folder / "app"])
    return folder / "app"


def stacks_in(recording, names):
    stacks = [frames[1:] for frames, _ in recording.stacks if frames[-1] in names]
    assert stacks, recording.stacks
    return stacks


def single_step(command, folder):
    """How many addresses were compared with watched calls, and at how many the stack was cut."""
    preload = {"LD_PRELOAD": BUILD / "tests/unit/unwind_shadow.so"}
    report = run(command, cwd=folder, env=preload).stderr
    counts = re.search(r"^(\d+) addresses, (\d+) cut, 0 wrong$", report, re.M)
    assert counts, report
    return int(counts[1]), int(counts[2])


@pytest.mark.parametrize("compiler", COMPILERS)
def test_assembly_without_tables_has_its_true_callers(compiler, folder):
    recording = record(folder, [build(folder, compiler, ASSEMBLY), 200_000, 30], settings=FAST)
    seen = set()
    for stack in stacks_in(recording, set().union(*CALLS.values())):
        assert "[truncated]" not in stack
        own = stack[stack.index("main"):]
        seen |= set(zip(own, own[1:]))
    assert seen == {(caller, callee) for caller in CALLS for callee in CALLS[caller]}


@pytest.mark.parametrize("compiler", COMPILERS)
def test_assembly_is_unwound_at_every_instruction(compiler, folder):
    addresses, cut = single_step([build(folder, compiler, ASSEMBLY), 2, 60_000], folder)
    assert addresses >= 80 and cut == 0


def test_a_call_that_never_returns_is_not_taken_for_a_helper(folder):
    program = build(folder, "gcc", ASSEMBLY)
    recording = record(folder, [program, 50_000_000, 1, "exit"], settings=FAST)
    for stack in stacks_in(recording, {"spin_and_exit"}):
        assert stack[0] == "[truncated]" and set(stack[1:]) <= {"before_another", "spin_and_exit"}


def check_fiber(recording):
    for stack in stacks_in(recording, {"work"}):
        assert stack[-2:] == ["fiber_main", "work"] and len(stack) <= 3
        assert "[truncated]" not in stack


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("kind", ["null", "stub", "function", "makecontext"])
def test_a_whole_fiber_is_not_marked_as_cut(kind, compiler, folder):
    check_fiber(record(folder, [build(folder, compiler, ["fibers.c"]), kind], settings=FAST))


@pytest.mark.parametrize("mode", ["fp", "dwarf"])
def test_a_fiber_is_whole_in_the_other_modes(mode, folder):
    program = build(folder, "gcc", ["fibers.c"], "-O0")
    check_fiber(record(folder, [program, "null"], settings={**FAST, "unwind": mode}))


@pytest.mark.parametrize("kind", ["misdescribed", "unfollowable"])
def test_a_cut_fiber_is_still_marked(kind, folder):
    recording = record(folder, [build(folder, "gcc", ["fibers.c"]), kind], settings=FAST)
    assert all(stack[0] == "[truncated]" for stack in stacks_in(recording, {"work"}))


@pytest.mark.soak
@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_fiber_of_boost_is_whole(compiler, folder):
    require(compiler)
    library = Path(run([compiler, "-print-file-name=libboost_context.so"]).stdout.strip())
    if not library.is_absolute():
        pytest.skip("Boost.Context is not installed")
    program = build(folder, compiler, ["fibers.c"], "-Wl,--no-as-needed", library)
    check_fiber(record(folder, [program, "boost"], settings=FAST))


def encode(codec, size, seconds):
    return ["ffmpeg", "-v", "error", "-f", "lavfi", "-i", f"testsrc2=s={size}:d={seconds}",
            "-threads", "1", "-c:v", codec, "-f", "null", "-"]


REAL_PROGRAMS = {
    "x264": encode("libx264", "640x360", 8),
    "x265": encode("libx265", "640x360", 3),
    "openssl": ["openssl", "speed", "-seconds", "1", "-bytes", "4096", "-evp", "aes-128-gcm"],
    "php": ["php", "-r",
            "(new Fiber(function () { for ($i = 0; $i < 4000000; $i++) md5($i); }))->start();"],
    "ruby": ["ruby", "-e", "Fiber.new { 20_000_000.times { |i| i * i } }.resume"],
}


@pytest.mark.soak
@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_real_assembly_and_fibers_have_whole_stacks(name, folder):
    require(REAL_PROGRAMS[name][0])
    info = record(folder, REAL_PROGRAMS[name], settings=FAST).info
    assert info["samples"] >= 200 and info["truncated_stacks"] < 0.01 * info["samples"]


@pytest.mark.soak
def test_callers_in_x264_are_the_true_ones(folder):
    require("ffmpeg")
    addresses, cut = single_step(encode("libx264", "320x180", 2), folder)
    assert addresses >= 5000 and cut < 0.01 * addresses
