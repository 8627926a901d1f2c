"""The stacks in real recordings."""
import pytest

from support import ROOT, record, require, run, stage
from unwind_work import REAL_PROGRAMS

CHAIN = ["outer", "large_frame", "realigned", "repeat", "burn"]
FAST = {"hz": 4000}
# Each compiler meets each level. `make soak` runs every combination.
BUILDS = [
    ("gcc", "-O0", "no-omit", "-pie"), ("clang", "-O0", "omit", "-no-pie"),
    ("gcc", "-O1", "omit", "-no-pie"), ("clang", "-O1", "no-omit", "-pie"),
    ("gcc", "-O2", "omit", "-pie"), ("clang", "-O2", "no-omit", "-no-pie"),
    ("gcc", "-O3", "no-omit", "-no-pie"), ("clang", "-O3", "omit", "-pie"),
]
ALL_BUILDS = [
    pytest.param(*build, marks=[] if build in BUILDS else [pytest.mark.soak])
    for build in ((compiler, f"-O{level}", pointers, pie) for compiler in ("gcc", "clang")
                  for level in range(4) for pointers in ("omit", "no-omit")
                  for pie in ("-pie", "-no-pie"))
]


def build_chains(folder, compiler, *flags):
    require(compiler)
    run([compiler, *flags, "-pthread", ROOT / "tests/programs/unwind_chains.c",
         "-o", folder / "chains"])
    return folder / "chains"


def record_chains(folder, *parts, program=None, deny=None, **settings):
    command = [program or stage() / "programs/unwind_chains", 60, *parts]
    return record(folder, command, deny=deny, settings={**FAST, **settings})


def stacks_of(recording, leaf="burn"):
    """The distinct stacks that end in `leaf`, less the name of the process."""
    stacks = [frames[1:] for frames, _ in recording.stacks if frames[-1] == leaf]
    assert stacks, recording.stacks
    return stacks


def own_frames(stack):
    """From the outermost function of the sample program on, as libc's names vary."""
    first = next(i for i, name in enumerate(stack) if name in ("main", "thread_routine", "outer"))
    assert "[truncated]" not in stack and 1 <= first <= 4, stack
    return stack[first:]


def chains_of(recording):
    return {tuple(own_frames(stack)) for stack in stacks_of(recording)}


@pytest.mark.parametrize("compiler, level, pointers, pie", ALL_BUILDS)
def test_unwind_gives_exact_chains(compiler, level, pointers, pie, folder):
    program = build_chains(folder, compiler, level, f"-f{pointers}-frame-pointer", pie,
                           "-fPIE" if pie == "-pie" else "-fno-PIE")
    recording = record_chains(folder, "chain", "thread", "coroutine", 3, program=program)
    assert chains_of(recording) == {
        ("main", *CHAIN), ("thread_routine", *CHAIN), tuple(CHAIN),
        ("main", "recurse", "recurse", "recurse", "repeat", "burn"),
    }


@pytest.mark.parametrize("deny", [None, "kill"])
def test_unwind_crosses_signal_frames(deny, folder):
    for chain in chains_of(record_chains(folder, "signal", deny=deny)):
        assert chain[:2] == ("main", "interrupted") and chain[-6:] == ("handler", *CHAIN)


def test_unwind_leaves_the_vdso(folder):
    recording = record_chains(folder, "vdso")
    inside = [own_frames(frames[1:]) for frames, _ in recording.stacks if "read_clock" in frames]
    assert all(chain[:3] == ["main", "repeat", "read_clock"] for chain in inside)
    assert any(len(chain) > 4 for chain in inside)
    assert recording.weight("read_clock") > 0.8 * recording.weight()


def test_unwind_keeps_deep_stacks_whole(folder):
    assert chains_of(record_chains(folder, 1024)) == {
        ("main", *["recurse"] * 1024, "repeat", "burn")}


def test_unwind_marks_cut_stacks(folder):
    recording = record_chains(folder, 3000)
    for stack in stacks_of(recording):
        assert stack[0] == "[truncated]" and set(stack[1:-2]) == {"recurse"} and len(stack) > 1024
    assert recording.info["truncated_stacks"] > 0


def test_unwind_fp_follows_frame_pointers(folder):
    program = build_chains(folder, "gcc", "-O0", "-fno-asynchronous-unwind-tables")
    chains = chains_of(record_chains(folder, 2, program=program, unwind="fp"))
    whole = ("main", "recurse", "recurse", "repeat", "burn")
    # In a prologue or an epilogue the frame pointer is the caller's.
    assert whole in chains and chains <= {whole, ("main", "recurse", "recurse", "burn")}


def test_unwind_fp_marks_stacks_without_frame_pointers(folder):
    recording = record_chains(folder, 5, unwind="fp")
    assert all(stack[0] == "[truncated]" for stack in stacks_of(recording))


def test_unwind_dwarf_follows_tables(folder):
    assert chains_of(record_chains(folder, "chain", unwind="dwarf")) == {("main", *CHAIN)}


def test_unwind_without_tables_needs_auto(folder):
    program = build_chains(folder, "gcc", "-O0", "-fno-asynchronous-unwind-tables")
    assert chains_of(record_chains(folder, 2, program=program)) == {
        ("main", "recurse", "recurse", "repeat", "burn")}
    recording = record_chains(folder, 2, program=program, unwind="dwarf")
    assert stacks_of(recording) == [["[truncated]", "burn"]]


def check_complete(recording):
    info = recording.info
    assert info["samples"] >= 40
    assert info["truncated_stacks"] <= 0.005 * info["samples"]


@pytest.mark.parametrize("name, deny", [
    ("sqlite3", None), ("python3", None), ("cc1plus", None),
    ("sqlite3", "eperm"), ("python3", "enosys"), ("cc1plus", "kill"),
])
def test_unwind_completes_real_programs(name, deny, folder):
    require(REAL_PROGRAMS[name][0])
    check_complete(record(folder, REAL_PROGRAMS[name], deny=deny, settings=FAST))


@pytest.mark.parametrize("deny", [
    None, *(pytest.param(deny, marks=pytest.mark.soak) for deny in ("eperm", "enosys", "kill"))])
def test_unwind_completes_a_long_compilation(deny, folder):
    command = ["g++", "-O2", "-c", stage() / "workloads/templates.cc"]
    check_complete(record(folder, command, deny=deny))
