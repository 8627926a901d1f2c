"""--unwind dwarf in real recordings: the agent's libunwind, beside the host's, or missing."""
import platform
import shutil

import pytest

from real_programs import ALL_MODES, DEFAULT_MODES, SOURCES, assert_usable, record_and_time, share
from support import Recording, record, run, stage

DWARF = {"unwind": "dwarf"}
LIBRARIES = ["liblzma.so.5", "libunwind.so.8", f"libunwind-{platform.machine()}.so.8"]


def build(folder, source, *flags, name="host"):
    run(["gcc", "-O2", "-g", SOURCES / source, "-o", name, *flags], cwd=folder)
    return folder / name


def notes_on_libunwind(recording):
    return [note for note in recording.info["notes"] if "libunwind" in note]


def assert_libunwind_was_at_work(recording, leaf):
    assert notes_on_libunwind(recording) == []
    assert share(recording, "main", "branching_frame", leaf) == share(recording, leaf) > 0.2


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the frame is written for x86-64")
def test_auto_stops_at_the_frame_that_needs_libunwind(folder):
    recording = record(folder, [build(folder, "own_libraries.c", "-ldl")])
    assert recording.weight("[truncated]", "spin") == recording.weight("spin") > 0


@pytest.mark.parametrize("mode", [
    mode if mode in DEFAULT_MODES else pytest.param(mode, marks=pytest.mark.soak)
    for mode in ALL_MODES])
def test_a_host_that_walks_with_libunwind_shares_nothing_with_the_agent(folder, mode):
    program = build(folder, "own_libunwind.c", "-lunwind-generic", "-lunwind")
    recording, cpu_ns = record_and_time(folder, [program], mode, env={"XAGENT_UNWIND": "dwarf"})
    assert recording.result.stdout == run([program]).stdout
    assert ", 0 broken walks" in recording.result.stdout
    assert_usable(recording, cpu_ns, mode)
    assert_libunwind_was_at_work(recording, "count_frames")


@pytest.mark.parametrize("is_linked", [True, False], ids=["linked", "loaded later"])
def test_a_host_keeps_the_libraries_that_it_ships(folder, is_linked):
    for name in LIBRARIES:
        build(folder, "own_libraries.c", "-DLIBRARY", "-shared", f"-Wl,-soname,{name}", name=name)
    program = build(folder, "own_libraries.c", "-ldl", "-Wl,--enable-new-dtags,-rpath,$ORIGIN",
                    "-Wl,--no-as-needed", *(LIBRARIES if is_linked else []))
    recording = record(folder, [program, *LIBRARIES], settings=DWARF)
    assert recording.result.stdout.split() == ["own"] * len(LIBRARIES)
    assert_libunwind_was_at_work(recording, "spin")


def test_the_decoder_stands_in_for_a_libunwind_that_cannot_be_used(folder):
    agent = shutil.copy(stage() / "libxagent.so", folder)
    build(folder, "own_libraries.c", "-DLIBRARY", "-shared", name=LIBRARIES[-1])
    run([stage() / "programs/unwind_chains", 60, "chain"], cwd=folder,
        env={"LD_PRELOAD": agent, "XAGENT_OUTPUT": "test.xag", "XAGENT_UNWIND": "dwarf"})
    recording = Recording(folder / "test.xag")
    [note] = notes_on_libunwind(recording)
    assert "could not be loaded, so the agent's own decoder reads the unwind tables" in note
    assert recording.weight("main", "outer", "burn") == recording.weight("burn") > 0
