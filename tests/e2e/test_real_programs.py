"""Runtimes, allocators and sanitizers give the same results under the agent, and a true profile."""
import functools
import re
import shutil
import signal
from pathlib import Path
from xml.etree import ElementTree

import pytest

from real_programs import ALL_MODES, DEFAULT_MODES, SOURCES, assert_usable, record_and_time, share
from support import ROOT, preloaded, record, require, run, stage

each_mode = pytest.mark.parametrize("mode", [
    mode if mode in DEFAULT_MODES else pytest.param(mode, marks=pytest.mark.soak)
    for mode in ALL_MODES])
each_compiler = pytest.mark.parametrize("compiler", ["gcc", "clang"])

PYTHON = "/usr/bin/python3"
PYTHON_TESTS = ["test_signal", "test_threading", "test_subprocess", "test_faulthandler",
                "test_thread", "test_threadsignals", "test_os", "test_select", "test_generators",
                "test_coroutines", "test_gc", "test_asyncio.test_tasks"]


@functools.cache
def staged(name):
    return Path(shutil.copy(SOURCES / name, stage()))


@functools.cache
def build_c(compiler, source, *flags):
    require(compiler)
    program = stage() / re.sub(r"\W+", "_", " ".join([Path(source).stem, compiler, *flags]))
    run([compiler, "-O2", "-g", "-pthread", SOURCES / source, "-o", program, *flags])
    return program


@functools.cache
def build_rust():
    require("rustc")
    run(["rustc", "--edition=2021", "-O", "-g", SOURCES / "work.rs", "-o", stage() / "work_rust"])
    return stage() / "work_rust"


@functools.cache
def build_go():
    require("go")
    run(["go", "build", "-o", stage() / "work_go", SOURCES / "work.go"],
        env={"GOCACHE": stage() / "go-cache", "CGO_ENABLED": 1})
    return stage() / "work_go"


@functools.cache
def build_java():
    require("java", "javac")
    run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", stage(), SOURCES / "Work.java"])
    return stage()


def require_library(name):
    if "/" not in run(["gcc", f"-print-file-name={name}"]).stdout:
        pytest.skip(f"{name} is not installed")


def compare(folder, command, mode, **limits):
    """Checks that the agent changes no output and gives a usable profile, and returns that."""
    plain = run(command, cwd=folder, unprivileged=True)
    recording, cpu_ns = record_and_time(folder, command, mode, timeout=60)
    assert recording.result.stdout == plain.stdout != ""
    # Java's sample overflows its stack on purpose, which is deep enough to lower the rate.
    expected_warnings = r"(?m)^xagent: (Sampling at|The rate was lowered) .*\n"
    assert re.sub(expected_warnings, "", recording.result.stderr) == plain.stderr
    assert_usable(recording, cpu_ns, mode, **limits)
    return recording


@each_mode
def test_bash(folder, mode):
    recording = compare(folder, ["bash", staged("work.bash")], mode)
    assert recording.result.stdout.splitlines().count("urgent") == 1
    assert share(recording, "main", "execute_command") > 0.7


@each_mode
def test_node(folder, mode):
    require("node")
    recording = compare(folder, [shutil.which("node"), staged("work.js")], mode, complete=0.95)
    assert recording.result.stdout.count("SIGURG") == 1
    assert share(recording, "node::Start", "[jit]") > 0.1
    assert share(recording, "node::worker::Worker::Run", "[jit]") > 0.02
    assert share(recording, "PBKDF2") > 0.01


@each_mode
def test_java(folder, mode):
    command = ["java", "-XX:+PreserveFramePointer", "-XX:-UsePerfData", "-cp", build_java(), "Work"]
    # The stacks that it overflows on purpose are too deep to walk.
    recording = compare(folder, command, mode, complete=0.7)
    assert share(recording, "JavaMain", "[jit]") > 0.2


@each_mode
def test_rust(folder, mode):
    recording = compare(folder, [build_rust()], mode, complete=0.9)
    assert share(recording, "work::spin") > 0.4
    assert share(recording, "work::catch_panics", "_Unwind_RaiseException") > 0


@each_mode
def test_rust_still_reports_a_stack_overflow(folder, mode):
    recording, _ = record_and_time(folder, [build_rust(), "overflow"], mode, status=-signal.SIGABRT)
    assert "has overflowed its stack" in recording.result.stderr


@each_mode
def test_go_with_cgo_and_a_loop_that_needs_preemption(folder, mode):
    # Go exits by a raw system call, so each thread's last samples are missing.
    recording = compare(folder, [build_go()], mode, tolerance=0.2)
    assert share(recording, "[truncated]", "spin") == share(recording, "[jit]") == 0
    assert share(recording, "runtime.goexit", "main.main.func2", "spin_in_c") > 0.1
    assert share(recording, "runtime.goexit", "main.spinInGo") > 0.1
    # It spins for 100 ms, less the scheduler's part. A thread may lose 10 ms and a tick at exit.
    assert recording.weight("runtime.goexit", "main.spinUntilStopped") > 50e6
    assert "echo" in [process["name"] for process in recording.info["process_list"]]


def test_a_c_librarys_handler_stays_on_the_signal_stack_that_go_uses(folder):
    require("go")
    (folder / "main.go").write_text(
        'package main\n// int handler_runs_on_signal_stack(void);\nimport "C"\n'
        "func main() { println(C.handler_runs_on_signal_stack()) }\n")
    run(["gcc", "-shared", "-fPIC", SOURCES / "on_stack.c", "-o", "libon_stack.so"], cwd=folder)
    run(["go", "build", "-o", "main", "main.go"], cwd=folder,
        env={"GOCACHE": stage() / "go-cache", "CGO_ENABLED": 1,
             "CGO_LDFLAGS": f"{folder}/libon_stack.so"})
    assert run(preloaded(["./main"], log="quiet"), cwd=folder).stderr == "1\n"


def test_the_go_loop_really_needs_preemption(folder):
    run(["timeout", "1", build_go()], env={"GODEBUG": "asyncpreemptoff=1"}, status=124)


@each_mode
def test_jemalloc(folder, mode):
    require_library("libjemalloc.so.2")
    program = build_c("gcc", "allocate.c", "-l:libjemalloc.so.2")
    recording = compare(folder, [program, "3000000"], mode)
    assert share(recording, "churn") > 0.8
    assert share(recording, "churn", "malloc") + share(recording, "churn", "free") > 0.1


@each_mode
@each_compiler
def test_address_sanitizer(folder, compiler, mode):
    program = build_c(compiler, "allocate.c", "-fsanitize=address")
    # The leak check runs in a process that no agent is in, so its time would be missing.
    # Nor can any agent see the kernel take down the shadow memory of each process.
    recording = compare(folder, ["env", "ASAN_OPTIONS=detect_leaks=0", program, "100000"], mode,
                        tolerance=0.2)
    assert share(recording, "churn", "malloc") > 0.2


@each_compiler
@pytest.mark.parametrize("fault, report", [("overflow", "heap-buffer-overflow"),
                                           ("leak", "4 byte(s) leaked in 1 allocation")])
def test_address_sanitizer_still_finds_faults(folder, compiler, fault, report):
    program = build_c(compiler, "allocate.c", "-fsanitize=address")
    recording, _ = record_and_time(folder, [program, "1000", fault], "noperf", status=1)
    assert report in recording.result.stderr and "commit_fault" in recording.result.stderr


def build_command(folder):
    """A private copy of the sources, which any user can read, is built in two jobs."""
    for name in ("agent", "unwind", "writer", "tools", "tests", ".ci"):
        shutil.copytree(ROOT / name, folder / name,
                        ignore=shutil.ignore_patterns("node_modules", "__pycache__"))
    shutil.copy(ROOT / "Makefile", folder)
    return ["env", "-u", "MAKEFLAGS", "make", "-s", "-j2"]


def take_products(folder):
    products = {name: (folder / "build" / name).read_bytes() for name in ("libxagent.so", "xagent")}
    shutil.rmtree(folder / "build")
    return products


@pytest.mark.soak
@pytest.mark.parametrize("mode", DEFAULT_MODES)
def test_a_parallel_build_gives_the_same_bytes(folder, mode):
    command = build_command(folder)
    run(command, cwd=folder, unprivileged=True, timeout=900)
    expected = take_products(folder)
    recording, cpu_ns = record_and_time(folder, command, mode, timeout=900)
    object_count = len(list(folder.glob("build/**/*.o")))
    assert take_products(folder) == expected
    # The loader spends some milliseconds on each compiler before the agent starts.
    assert_usable(recording, cpu_ns, mode, sampled=0.75)
    names = [process["name"] for process in recording.info["process_list"]]
    assert names.count("cc1") >= object_count > 0
    assert recording.weight("cc1", "main") > 0.6 * recording.weight()


def python_command(name):
    """One case lists every descriptor up to the limit. The usual limit leaves ours out of reach."""
    return ["prlimit", "--nofile=1024:",
            PYTHON, "-m", "test", "--verbose3", "--junit-xml", "results.xml", name]


def take_outcomes(folder):
    """Maps each case of a run of Python's tests to what became of it: a pass is an empty list."""
    cases = ElementTree.parse(folder / "results.xml").iter("testcase")
    (folder / "results.xml").unlink()
    return {case.get("name"): [child.tag for child in case if not child.tag.startswith("system-")]
            for case in cases}


@functools.cache
def outcomes_without_agent(name):
    if run([PYTHON, "-c", f"import test.{name}"], status=None).returncode != 0:
        pytest.skip("Python's test suite is not installed")
    folder = stage() / name
    folder.mkdir()
    folder.chmod(0o777)
    run(python_command(name), cwd=folder, unprivileged=True, status=None, timeout=600)
    return take_outcomes(folder)


@pytest.mark.soak
@pytest.mark.parametrize("mode", ALL_MODES)
@pytest.mark.parametrize("name", PYTHON_TESTS)
def test_python_regression_tests(folder, name, mode):
    expected = outcomes_without_agent(name)
    recording, cpu_ns = record_and_time(folder, python_command(name), mode, status=None,
                                        timeout=600)
    assert take_outcomes(folder) == expected != {}, recording.result.stdout
    # They start hundreds of short threads and processes, and kill some.
    assert_usable(recording, cpu_ns, mode, sampled=0.6, tolerance=0.2)
    assert share(recording.of(recording.info["event"], "--frames", "native"),
                 "_PyEval_EvalFrameDefault") > 0.3


@pytest.mark.soak
@pytest.mark.parametrize("name", PYTHON_TESTS)
def test_python_regression_tests_at_10_khz(folder, name):
    expected = outcomes_without_agent(name)
    recording = record(folder, python_command(name), settings={"hz": 10000}, status=None,
                       timeout=600)
    assert take_outcomes(folder) == expected != {}, recording.result.stdout
    assert share(recording, "TestCase.run") > 0
