"""The hooks see each allocation once, whatever the allocator, or say why they cannot."""
import functools
import shutil

import pytest

from entry_points import assert_counted_exactly
from real_programs import SOURCES
from support import ROOT, Recording, require, run, stage

ALLOCATORS = {"jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc_minimal.so.4",
              "mimalloc": "libmimalloc.so.2"}
CASE_COUNTS = {"entry_points": 21, "operators": 12}


@functools.cache
def library_of(allocator):
    path = run(["cc", f"-print-file-name={ALLOCATORS[allocator]}"]).stdout.strip()
    if not path.startswith("/"):
        pytest.skip(f"{allocator} is not installed")
    return path


def xagent_record(folder, *words, **options):
    result = run([stage() / "xagent", "record", "-o", "test.xag", *words], cwd=folder, **options)
    return Recording(folder / "test.xag", result)


def record_exactly(folder, *command, **options):
    return xagent_record(folder, "-e", "alloc", "--alloc-interval", 0, *command, **options)


def hooks_notes(recording):
    return [note for note in recording.info["notes"] if "cannot be seen" in note]


def assert_all_is_seen(recording, least_cases):
    assert_counted_exactly(recording, recording.result.stderr, least_cases)
    assert hooks_notes(recording) == []


@pytest.mark.parametrize("program", CASE_COUNTS)
@pytest.mark.parametrize("allocator", [None, *ALLOCATORS])
def test_each_entry_point_counts_once_over_a_preloaded_allocator(folder, allocator, program):
    env = {"LD_PRELOAD": library_of(allocator)} if allocator else {}
    recording = record_exactly(folder, stage() / "programs" / program, env=env)
    assert_all_is_seen(recording, CASE_COUNTS[program])
    callers = {"by_malloc", "by_calloc", "by_reallocarray", "object_plain", "array_aligned_nothrow"}
    leaves = {frames[-1] for frames, _ in recording.stacks if callers & set(frames)}
    assert len(leaves) >= 2 and leaves <= callers


@pytest.mark.parametrize("compiler, source", [("cc", "entry_points.c"), ("c++", "operators.cc")])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_each_entry_point_counts_once_over_a_linked_allocator(folder, allocator, compiler, source):
    path = ROOT / "tests/programs" / source
    run([compiler, f"-I{ROOT}", path, "-o", "program", library_of(allocator), "-ldl"], cwd=folder)
    assert_all_is_seen(record_exactly(folder, "./program"), CASE_COUNTS[path.stem])


def test_rust_allocates_through_the_hooks(folder):
    require("rustc")
    run(["rustc", "-O", SOURCES / "entry_points.rs", "-o", "program"], cwd=folder)
    assert_all_is_seen(record_exactly(folder, "./program"), 4)


def test_cxx_libraries_that_a_c_program_loads_keep_their_own_operators(folder):
    plugins = {"early": ["-DOWN_OPERATORS"], "plain": [], "own": ["-DOWN_OPERATORS"]}
    for name, flags in plugins.items():
        run(["c++", "-O2", "-shared", "-fPIC", f"-DKEEP=keep_{name}", *flags,
             SOURCES / "cxx_plugin.cc", "-o", f"{name}.so"], cwd=folder)
    loader = ["cc", SOURCES / "load_cxx.c", "-ldl", "-o"]
    run([*loader, "loader.so", "-DEARLY", "-shared", "-fPIC"], cwd=folder)
    run([*loader, "late"], cwd=folder)
    run([*loader, "early", "-Wl,--no-as-needed", "./loader.so"], cwd=folder)
    record_exactly(folder, "./early")
    live = record_exactly(folder, "./late", "./own.so", "./plain.so").of("live")
    assert (live.weight("keep_plain"), live.weight("keep_own")) == (100000, 100016)


@pytest.mark.parametrize("order", [1, -1], ids=["hooks first", "hooks last"])
def test_the_plain_agent_leaves_the_work_to_the_hooks(folder, order):
    libraries = [str(stage() / name) for name in ("libxagent-hooks.so", "libxagent.so")][::order]
    script = (f"{stage()}/programs/service before 50 stop during 50 start label a b during 100; "
              f"env -i {stage()}/programs/entry_points")
    result = run(["sh", "-c", script], cwd=folder, env={
        "LD_PRELOAD": ":".join(libraries), "XAGENT_EVENT": "cpu,alloc", "XAGENT_ALLOC_INTERVAL": 0,
        "XAGENT_OUTPUT": "test.xag"})
    assert result.stdout.split() == ["1"] * 6 and "xagent:" not in result.stderr
    recording = Recording(folder / "test.xag", result)
    assert_all_is_seen(recording, CASE_COUNTS["entry_points"])
    assert recording.weight("during") == pytest.approx(100e6, rel=0.25)
    assert recording.of("cpu", "--label", "a=b").weight("during") == recording.weight("during")


def test_record_loads_no_hooks_for_cpu_alone(folder):
    maps = xagent_record(folder, "cat", "/proc/self/maps").result.stdout
    assert "libxagent.so" in maps and "hooks" not in maps.replace(str(stage()), "")


def test_record_wants_the_hooks_beside_the_chosen_agent(folder):
    env = {"XAGENT_LIBRARY": shutil.copy(stage() / "libxagent.so", folder)}
    refusal = xagent_record(folder, "-e", "alloc", "true", env=env, status=1).result.stderr
    assert f"need libxagent-hooks.so beside {folder}/libxagent.so" in refusal
    assert "copy it beside the agent" in doctor("true", env=env)
    shutil.copy(stage() / "libxagent-hooks.so", folder)
    maps = xagent_record(folder, "-e", "alloc", "cat", "/proc/self/maps", env=env).result.stdout
    assert f"{folder}/libxagent-hooks.so" in maps and "libxagent.so" not in maps


def doctor(program, **options):
    return " ".join(run([stage() / "xagent", "doctor", program], **options).stdout.split())


def assert_both_warn(folder, words, program, *arguments):
    [note] = hooks_notes(record_exactly(folder, program, *arguments))
    assert words in note and note in doctor(program, cwd=folder)


def build_idle(folder, *flags, compiler="cc"):
    """It takes the address of malloc, which gives a program that is not PIE a stub of that name."""
    (folder / "idle.c").write_text("#include <stdlib.h>\n"
                                   "int main(void) { void *volatile p = malloc; return !p; }")
    run([compiler, "idle.c", *flags, "-o", "idle"], cwd=folder)
    return "./idle"


def test_an_allocator_inside_the_program_is_named(folder):
    assert_both_warn(folder, "an allocator inside it", build_idle(folder, SOURCES / "own_malloc.c"))


def test_a_stub_for_malloc_is_no_allocator(folder):
    program = build_idle(folder, "-fno-pie", "-no-pie")
    assert hooks_notes(record_exactly(folder, program)) == []
    assert "heap profile yes" in doctor(program, cwd=folder)


def test_doctor_knows_an_allocator_under_another_name(folder):
    program = build_idle(folder, SOURCES / "own_malloc.c", "-Dmalloc=_rjem_malloc")
    assert "an allocator inside it" in doctor(program, cwd=folder)


def test_doctor_knows_v8(folder):
    require("node")
    assert "JavaScript's objects cannot be seen" in doctor("node", cwd=folder)


def test_a_sanitizer_inside_the_program_is_named(folder):
    require("clang")
    program = build_idle(folder, "-fsanitize=address", compiler="clang")
    assert_both_warn(folder, "-fsanitize", program)


def test_a_sanitizer_in_a_library_comes_after_the_hooks(folder):
    require("g++")
    source = ROOT / "tests/programs/operators.cc"
    run(["g++", "-fsanitize=address", f"-I{ROOT}", source], cwd=folder)
    recording = record_exactly(folder, "./a.out", env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert_all_is_seen(recording, CASE_COUNTS["operators"])


def test_the_heap_of_java_is_said_to_be_missing(folder):
    require("java")
    assert_both_warn(folder, "Java's objects", "java", "-version")


@pytest.mark.soak
def test_the_heap_of_go_is_said_to_be_missing(folder):
    require("go")
    (folder / "idle.go").write_text('package main\nimport "C"\nfunc main() {}\n')
    run(["go", "build", "idle.go"], cwd=folder, env={"GOCACHE": folder / "cache"})
    assert_both_warn(folder, "Go's objects", "./idle")


def test_an_allocator_before_the_hooks_is_named(folder):
    allocator = library_of("jemalloc")
    run([stage() / "programs/operators"], cwd=folder, env={
        "LD_PRELOAD": f"{allocator}:{stage()}/libxagent-hooks.so", "XAGENT_EVENT": "alloc",
        "XAGENT_OUTPUT": "test.xag"})
    [note] = hooks_notes(Recording(folder / "test.xag"))
    assert allocator in note and "first in LD_PRELOAD" in note


def test_the_plain_agent_names_the_library_to_use(folder):
    result = run(["true"], cwd=folder, env={"LD_PRELOAD": stage() / "libxagent.so",
                                            "XAGENT_EVENT": "alloc"})
    assert f"LD_PRELOAD={stage()}/libxagent-hooks.so" in result.stderr
