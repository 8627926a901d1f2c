"""The agent in real CPython interpreters: Python frames among the native ones."""
import functools
import json
import re
import shutil
from pathlib import Path

import pytest

import pythons
from support import ROOT, record, require, run, xagent

CASES = ROOT / "tests/programs/python_cases.py"
MIXED = ROOT / "tests/workloads/mixed.py"
THREADS = ROOT / "tests/programs/python_threads.py"
EMBEDDER = """
#include <dlfcn.h>
int main(int count, char **arguments) {
    void *library = dlopen(arguments[1], RTLD_NOW | RTLD_GLOBAL);
    int (*python_main)(int, char **) = dlsym(library, "Py_BytesMain");
    return python_main(count - 2, arguments + 2);
}
"""
RELOADER = """
#include <dlfcn.h>
#include <sys/mman.h>
int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        void (*initialize)(void) = dlsym(library, "Py_Initialize");
        int (*run)(const char *) = dlsym(library, "PyRun_SimpleString");
        void (*finalize)(void) = dlsym(library, "Py_Finalize");
        initialize();
        run("for i in range(3000000): pass");
        finalize();
        dlclose(library);
        /* So that the next copy lies elsewhere. */
        mmap((void *)((long)initialize & -65536), 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
}
"""
RECOMPILER = r"""
def run(blank_lines):
    names = {}
    source = "def f():\n x = 0\n" + "\n" * blank_lines + " for i in range(3000000): pass\n"
    exec(compile(source, "/edited.py", "exec"), names)
    names.pop("f")()
for blank_lines in range(4, 14):
    run(blank_lines)
"""
LIBRARY = "'%(LIBDIR)s/libpython%(LDVERSION)s.so.1.0' % sysconfig.get_config_vars()"


def ask(python, expression):
    return run([python, "-c", f"import sys, sysconfig; print({expression})"]).stdout.strip()


@functools.cache
def version_of(python):
    return ask(python, "'%d.%d' % sys.version_info[:2] + "
                       "'t' * ('t' in getattr(sys, 'abiflags', ''))")


def interpreters(is_slow):
    """Each one that is installed, and a skip for each version that is not."""
    marks = [pytest.mark.soak] if is_slow else []
    system = pythons.executable(pythons.SYSTEM)
    found = [pytest.param(path, id=version_of(path), marks=marks if path != system else [])
             for path in pythons.installed() if version_of(path) in pythons.VERSIONS]
    missing = [pytest.param(None, id=version,
                            marks=[*marks, pytest.mark.skip(f"Python {version} is not installed")])
               for version in pythons.VERSIONS if version not in {each.id for each in found}]
    return pytest.mark.parametrize("python", found + missing)


each_python = interpreters(is_slow=False)
each_python_in_soak = interpreters(is_slow=True)


def profile(folder, command, *cases, script=CASES, deny=None, **settings):
    """Interpreters may lie where only their owner can run them."""
    return record(folder, [*command, shutil.copy(script, folder), *cases], deny=deny,
                  settings=settings, unprivileged=False)


def weight(recording, *path):
    """Of the stacks that hold these frames in this order. Qualifiers are left out."""
    def holds(frames):
        names = iter(frame.rsplit(".", 1)[-1] for frame in frames[1:])
        return all(name in names for name in path)
    return sum(value for frames, value in recording.stacks if holds(frames))


def assert_spins(recording, *path, seconds=0.1):
    assert weight(recording, *path) == pytest.approx(seconds * 1e9, rel=0.4), path


def assert_whole(recording):
    """Time that no sample saw has no stack, and does not count."""
    stacks = recording.of("cpu", "--frames", "native").stacks
    walked = [(frames, ns) for frames, ns in stacks if len(frames) > 2]
    assert sum(ns for frames, ns in walked if frames[1] == "_start") > \
        0.99 * sum(ns for _, ns in walked)


@each_python
def test_time_in_python_and_in_c_goes_to_the_right_functions(folder, python):
    recording = profile(folder, [python], script=MIXED)
    truth = {name: int(ns) for name, ns in map(str.split, recording.result.stdout.splitlines())}
    measured = {name: weight(recording, "<module>", "main", name) for name in truth}
    scale = sum(truth.values()) / sum(measured.values())
    assert scale == pytest.approx(1, abs=0.1)
    assert {name: ns * scale for name, ns in measured.items()} == pytest.approx(truth, rel=0.05)
    assert weight(recording, "pack", "deflate") > 0.9 * measured["pack"]
    assert weight(recording, "order", "slow_key", "<genexpr>") > 0.3 * measured["order"]
    in_evaluator = recording.of("cpu", "--frames", "native").weight("_PyEval_EvalFrameDefault")
    assert weight(recording, "<module>") > 0.98 * in_evaluator > 0  # start-up runs code too
    (process,) = recording.info["process_list"]
    assert process["python"]["torn_samples"] < 0.01 * recording.info["samples"]
    assert_whole(recording)


@each_python_in_soak
def test_every_way_of_running_code_has_its_frames(folder, python):
    recording = profile(folder, [python], "generators", "coroutines", "imports", "größe_測",
                        "constructors", "callbacks", "children", "threads")
    assert_spins(recording, "generators", "produce", "spin")
    assert_spins(recording, "coroutines", "outer", "inner", "spin")
    assert_spins(recording, "imports", "import_module", "<module>", "spin")
    assert_spins(recording, "größe_測", "spin")
    assert_spins(recording, "constructors", "__init__", "spin")
    assert weight(recording, "constructors", "__init__", "__init__") == 0
    assert_spins(recording, "callbacks", *["descend"] * 31, "spin")
    assert_spins(recording, "_bootstrap_inner", "spin", seconds=0.2)
    assert_spins(recording, "_bootstrap_inner", "compress", "deflate")
    assert_spins(recording, "children", "forked", "spin")
    assert_spins(recording, "spawn_main", "spawned", "spin")


def threads_of(recording, *flags):
    report = json.loads(xagent("report", "--by", "thread", "--json", *flags, recording.path).stdout)
    return sorted(row["plain_name"] for row in report["rows"] if row["tid"] != 0)


@each_python
def test_threads_have_their_python_names(folder, python):
    recording = profile(folder, [python], script=THREADS)
    program, fetcher = Path(python).name, "fetcher-of-the-daily-prices"
    tells_kernel = ask(python, "sys.version_info >= (3, 14)") == "True"
    assert threads_of(recording) == sorted([
        program, program,  # the main thread, and the one whose name is no string
        fetcher, "after" if tells_kernel else "before", "subclass", "crowded", "slotted", "größe",
        "工人-🐍", "x" * 63, "with-dict", "odd-keys", "pool_0"])
    for name in (fetcher, "工人-🐍"):
        assert threads_of(recording, "--thread", name) == [name]
    assert recording.result.stdout.strip() == (fetcher[:15] if tells_kernel else program)


def test_allocations_have_the_python_name_of_their_thread(folder):
    script = folder / "source" / "hoard.py"
    script.parent.mkdir()
    script.write_text("import threading\n"
                      "threading.Thread(target=bytearray, args=[50 << 20], name='hoarder').start()")
    assert "hoarder" in threads_of(profile(folder, [pythons.SYSTEM], script=script, event="alloc"))


@each_python_in_soak
def test_a_frame_has_the_line_that_runs_in_any_thread(folder, python):
    recording = profile(folder, [python], "threads")
    line = 1 + [text.endswith("hot line") for text in CASES.read_text().splitlines()].index(True)
    table = xagent("report", "--by", "line", "--frames", "script", recording.path).stdout
    shares = {int(number): float(share) for share, number in
              re.findall(r"^ *([\d.]+)%.*python_cases.py:(\d+)", table, re.MULTILINE)}
    assert shares.get(line, 0) + shares.get(line + 1, 0) > 4 * shares.get(line - 1, 0) + 20


@each_python_in_soak
def test_short_lived_code_never_gets_the_name_of_other_code(folder, python):
    recording = profile(folder, [python], "short_lived").of("cpu", "--frames", "script")
    calls = {(frames[-4], frames[-2]) for frames, _ in recording.stacks
             if frames[-1] == "spin" and "make_and_run" in frames}
    assert len(calls) > 100
    assert [(caller, name) for caller, name in calls if not name.startswith(caller)] == []


@each_python_in_soak
def test_the_collector_is_marked(folder, python):
    recording = profile(folder, [python], "collect", "generators")
    assert weight(recording, "collect", "[gc]") > 0.15e9
    assert weight(recording, "spin", "[gc]") < 0.01e9


@each_python_in_soak
def test_waits_locks_and_allocations_have_python_frames(folder, python):
    recording = profile(folder, [python], "sleepers", "threads", "allocate", "contend", event="all")
    waits = recording.of("wait")
    assert weight(waits, "sleepers", "nap") > 0.25e9
    assert weight(waits, "sleep_for_ever") > 0.25e9
    if not version_of(python).endswith("t"):
        assert weight(waits, "spin", "[GIL]") > 0.03e9
    assert weight(waits, "nap", "[GIL]") < 0.1e9
    assert weight(recording.of("lock"), "wait_for_mutex") > 0.05e9
    assert weight(recording.of("lock-holder"), "contend") > 0.05e9
    assert weight(recording.of("alloc"), "allocate") == pytest.approx(50 << 20, rel=0.3)


@each_python_in_soak
def test_the_helpers_of_multiprocessing_are_idle_and_its_children_are_not(folder, python):
    script = folder / "source" / "pools.py"
    script.parent.mkdir()
    script.write_text("""if 1:
        import multiprocessing, time
        from concurrent.futures import ProcessPoolExecutor
        def nap(): time.sleep(0.2)
        if __name__ == "__main__":
            multiprocessing.set_start_method("forkserver")
            with multiprocessing.Pool(1) as pool, ProcessPoolExecutor(1) as other:
                pool.apply(nap)
                other.submit(nap).result()""")
    recording = profile(folder, [python], script=script, event="wall")
    sites = json.loads(xagent("report", "--json", recording.path).stdout)["wait_sites"]
    naps = [site for site in sites if site["function"] == "nap"]
    assert sum(site["total_ns"] for site in naps if not site["idle"]) > 0.3e9
    stacks = recording.of("wait")
    in_helpers = sum(weight(stacks, name) for name in (
        "_handle_results", "_wait_for_updates", "wait_result_broken_or_wakeup"))
    in_helpers += weight(stacks, "<module>", "main") - weight(stacks, "main", "_serve_one")
    assert sum(site["total_ns"] for site in sites if site["idle"]) > 0.9 * in_helpers > 1e9


@each_python_in_soak
def test_stacks_are_whole_through_perf_trampolines(folder, python):
    if ask(python, "sysconfig.get_config_var('PY_HAVE_PERF_TRAMPOLINE')") != "1":
        pytest.skip("this Python has no -X perf")
    recording = profile(folder, [python, "-X", "perf"], "callbacks")
    try:
        assert_spins(recording, "callbacks", *["descend"] * 31, "spin")
        assert_whole(recording)
    finally:
        Path(f"/tmp/perf-{recording.info['process_list'][0]['pid']}.map").unlink(missing_ok=True)


@each_python_in_soak
def test_an_interpreter_that_is_loaded_late_is_found(folder, python):
    library = Path(ask(python, LIBRARY))
    if not library.exists():
        pytest.skip("this Python has no shared library")
    require("cc")
    (folder / "embedder.c").write_text(EMBEDDER)
    run(["cc", "embedder.c", "-o", "embedder", "-ldl"], cwd=folder)
    recording = profile(folder, [folder / "embedder", library, python], "generators")
    assert_spins(recording, "main", "generators", "produce", "spin")


def forbidding(folder, call, answer):
    """A library that forbids the call in `forbid`, and a program that runs another under that."""
    require("cc")
    (folder / "filter.c").write_text("""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        int forbid(void) {
            struct sock_filter steps[] = {
                BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
                BPF_JUMP(BPF_JMP | BPF_JEQ, CALL, 1, 0),
                BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
                BPF_STMT(BPF_RET, ANSWER)};
            return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
                   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, steps});
        }
        int main(int count, char **arguments) {
            return forbid() || execv(arguments[1], arguments + 1);
        }""")
    command = ["cc", f"-DCALL=SYS_{call}", f"-DANSWER=SECCOMP_RET_{answer}", "filter.c"]
    run([*command, "-shared", "-fPIC", "-o", "filter.so"], cwd=folder)
    run([*command, "-o", "filter"], cwd=folder)
    return folder / "filter.so", folder / "filter"


def test_frames_are_read_under_a_filter_that_forbids_process_vm_writev(folder):
    _, launcher = forbidding(folder, "process_vm_writev", "KILL_PROCESS")
    recording = profile(folder, [launcher, pythons.SYSTEM], "generators")
    assert_spins(recording, "generators", "produce", "spin")


@pytest.mark.parametrize("answer", ["ERRNO | 1", "KILL_PROCESS"])
def test_without_the_kernels_copy_stacks_are_native_and_a_sentence_says_why(folder, answer):
    _, launcher = forbidding(folder, "process_vm_readv", answer)
    recording = profile(folder, [launcher, pythons.SYSTEM], "generators")
    assert weight(recording, "spin") == 0 < weight(recording, "_PyEval_EvalFrameDefault")
    report = xagent("report", recording.path)
    assert "process_vm_readv" in report.stdout + report.stderr


def test_reading_ends_when_python_itself_forbids_the_kernels_copy(folder):
    library, _ = forbidding(folder, "process_vm_readv", "KILL_PROCESS")
    recording = record(folder, [pythons.SYSTEM, "-c", f"""if 1:
        import ctypes
        def before(): sum(range(5000000))
        def after(): sum(range(5000000))
        before()
        assert ctypes.CDLL("{library}").forbid() == 0
        after()"""])
    assert weight(recording, "after") == 0 < weight(recording, "before")
    assert "process_vm_readv" in recording.result.stderr


def fake_python(folder, version):
    """It exports what an interpreter does, and all its pointers lead nowhere."""
    require("cc")
    (folder / "fake.c").write_text("""
        #include <time.h>
        const unsigned long Py_Version = VERSION;
        long _PyRuntime[512] = {[0 ... 511] = 1L << 46}, PyCode_Type[64];
        void PyEval_EvalFrameEx(void) {}
        int main(void) { while (clock() < CLOCKS_PER_SEC / 10) {} }""")
    run(["cc", f"-DVERSION={version}", "-rdynamic", "fake.c", "-o", "fake"], cwd=folder)
    return record(folder, [folder / "fake"])


def test_an_unknown_version_gets_native_stacks_and_a_sentence(folder):
    recording = fake_python(folder, 0x036300f0)
    assert weight(recording, "main") > 0
    assert "3.99.0" in xagent("report", recording.path).stdout


def test_wild_pointers_in_the_interpreter_do_no_harm(folder):
    assert weight(fake_python(folder, 0x030b00f0), "main") > 0


def test_a_torn_chain_is_dropped_and_counted(folder):
    if version_of(pythons.SYSTEM) != "3.11":
        pytest.skip("it tears a frame of Python 3.11")
    script = folder / "source" / "tear.py"
    script.parent.mkdir()
    script.write_text("""if 1:
        import ctypes, sys, time
        def torn():
            frame = ctypes.c_size_t.from_address(id(sys._getframe()) + 24).value
            previous = ctypes.c_size_t.from_address(frame + 48)
            right = previous.value
            for previous.value in (frame, 1 << 46):
                end = time.thread_time() + 0.1
                while time.thread_time() < end:
                    for _ in range(5000):
                        pass
            previous.value = right
        torn()""")
    recording = profile(folder, [pythons.SYSTEM], script=script)
    assert weight(recording, "torn") < 0.02e9 < 0.15e9 < recording.weight()
    (process,) = recording.info["process_list"]
    assert process["python"]["torn_samples"] > 0.5 * recording.info["samples"]


@pytest.mark.soak
def test_code_made_without_end_leaves_room_for_the_programs_own(folder):
    recording = profile(folder, [pythons.SYSTEM], "endless", event="cpu,alloc", alloc_interval=0)
    assert weight(recording.of("alloc"), "endless", "[unnamed Python code]") > 0
    assert_spins(recording.of("cpu"), "endless", "größe_測", "spin")


@each_python
def test_recompiled_code_has_its_new_lines(folder, python):
    script = folder / "source" / "recompile.py"
    script.parent.mkdir()
    script.write_text(RECOMPILER)
    recording = profile(folder, [python], script=script)
    table = xagent("report", "--by", "line", "--limit", "0", recording.path).stdout
    assert {int(line) for line in re.findall(r"edited.py:(\d+)", table)} >= set(range(7, 17))


def test_an_interpreter_that_is_loaded_again_is_warned_of(folder):
    library = Path(ask(pythons.executable(pythons.SYSTEM), LIBRARY))
    if not library.exists():
        pytest.skip("this Python has no shared library")
    require("cc")
    (folder / "reloader.c").write_text(RELOADER)
    run(["cc", "reloader.c", "-o", "reloader", "-ldl"], cwd=folder)
    for loads in 1, 2:
        recording = record(folder, [folder / "reloader", *[library] * loads])
        assert ("second copy of CPython" in recording.result.stderr) == (loads == 2)
        recording.path.unlink()


@each_python
def test_a_subinterpreter_is_warned_of(folder, python):
    if ask(python, "sys.version_info >= (3, 13)") == "True":
        enter = "import _interpreters as sub; sub.exec"
    else:
        enter = "import _xxsubinterpreters as sub; sub.run_string"
    loop = "for i in range(4000000): pass"
    for code in loop, f"{enter}(sub.create(), '{loop}')":
        recording = record(folder, [python, "-c", code], unprivileged=False)
        assert ("subinterpreter" in recording.result.stderr) == (code != loop)
        recording.path.unlink()
