"""Python frames in recordings of known content: lines, the three views, sites and source."""
import json
import os
import re
from collections import Counter

import pytest

import pythons
import viewers
import xag
from support import Recording, run, xagent
from symbolizing import build, build_id, functions
from xag import GC, GIL, OFF_CPU, PERIOD, save, script

DUMP_LINES = """
import argparse, asyncio.tasks, dis, json, sys
def walk(code):
    yield code
    for item in code.co_consts:
        if hasattr(item, "co_code"):
            yield from walk(item)
def lines(code):
    if hasattr(code, "co_lines"):
        return [line for start, end, line in code.co_lines() for _ in range(start, end, 2)]
    starts = dict(dis.findlinestarts(code))
    return [starts[max(s for s in starts if s <= at)] for at in range(0, len(code.co_code), 2)]
far = "def f(x):\\n while x:" + "\\n" * 5000 + "  x = [" + "x + 1, " * 300 + "]\\n"
texts = [far, *(open(module.__file__).read() for module in (argparse, asyncio.tasks))]
kind = min(sys.version_info[1] - 8, 3)
print(json.dumps([
    (kind, code.co_firstlineno, (code.co_lnotab if kind == 1 else code.co_linetable).hex(),
     lines(code)) for text in texts for code in walk(compile(text, "f", "exec"))]))
"""

INTERPRETER = "_start main Py_RunMain _PyEval_EvalFrameDefault list_contains PyLong_FromLong " \
              "deflate longest_match gc_collect_main visit_decref take_gil"
FILES = {
    "python3.11": INTERPRETER,
    "editor": INTERPRETER + " run_plugin insert_text cfunction_call",
    "libc.so.6": "__libc_start_main malloc sysmalloc read pthread_cond_timedwait futex_wait",
    "speedups.so": "scan",
}
SCRIPTS = {"job": "/app/job.py", "Packer.pack": "/app/job.py",
           "Queue.get": "/usr/lib/python3.11/queue.py",
           "ones": "/env/lib/python3.11/site-packages/numpy/numeric.py",
           "launcher": "/env/bin/tool"}
START = "_start __libc_start_main main Py_RunMain _PyEval_EvalFrameDefault"


def rows(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)["rows"]


def words(*arguments):
    result = xagent(*arguments)
    return " ".join((result.stdout + result.stderr).split())


def stacks(path, *flags):
    return [" ".join(frames[1:]) for frames, _ in Recording(path, flags=flags).stacks]


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    """Files with the names of a real installation, whose functions do nothing."""
    folder = tmp_path_factory.mktemp("lib") / "lib"
    folder.mkdir()
    built = {}
    for name, names in FILES.items():
        (folder / "f.c").write_text("".join(f"int {each}(void) {{ return {number}; }}\n"
                                            for number, each in enumerate(names.split())))
        path = build(folder, "-shared", "-nostdlib", "-fno-builtin", sources=["f.c"], name=name)
        built[name] = path, bytes.fromhex(build_id(path)), functions(path)
    return built


class Process:
    """Turns names into frames."""

    def __init__(self, binaries, program="python3.11", **facts):
        self.epoch = xag.Epoch(**facts)
        self.known = {"[gc]": GC, "[GIL]": GIL, "trampoline": (0, 64, True)}
        for number, name in enumerate([program, "libc.so.6", "speedups.so"], 2):
            path, identity, symbols = binaries[name]
            self.epoch.add(xag.record(2, number, number == 2, 0, 0, 1 << 30, path, identity))
            self.known |= {symbol.name: (number, symbol.start, True) for symbol in symbols}
        for number, (name, file) in enumerate(SCRIPTS.items(), 1):
            self.epoch.code(number, name, file, 10 * number, 1)
            self.known[name] = script(number, 0)
        self.epoch.runtime().thread()

    def frames(self, names):
        return [self.known[name] for name in names.split()]

    def save(self, folder, names, **how):
        return save(folder, self.epoch.sample(*self.frames(names), **how).end().chunk())


@pytest.mark.parametrize("python", pythons.installed())
def test_lines_are_those_that_the_interpreter_gives(folder, python):
    epoch = xag.started().runtime()
    expected = Counter()
    codes = json.loads(run([python, "-c", DUMP_LINES]).stdout)
    for number, (kind, first_line, table, lines) in enumerate(codes, 1):
        epoch.code(number, "f", f"/{number}", first_line, kind, bytes.fromhex(table))
        for unit, line in enumerate(lines):
            epoch.sample(script(number, 2 * unit), weight=unit + 1)
            expected[f"/{number}:{line or 0}"] += unit + 1
    found = rows("--by", "line", save(folder, epoch.end().chunk()))
    assert len(expected) > 1000
    assert {row["name"]: row["self"] for row in found} == expected


@pytest.mark.parametrize("recorded, mixed, alone", [
    ("job list_contains", "job", "job"),
    ("job PyLong_FromLong malloc sysmalloc", "job", "job"),
    ("job list_contains read", "job read", "job"),
    ("job scan malloc", "job scan malloc", "job"),
    ("job scan PyLong_FromLong malloc", "job scan", "job"),
    ("job scan _PyEval_EvalFrameDefault Packer.pack", "job scan Packer.pack", "job Packer.pack"),
    ("job list_contains deflate longest_match", "job deflate longest_match", "job"),
    ("job deflate PyLong_FromLong list_contains", "job deflate", "job"),
    ("job trampoline _PyEval_EvalFrameDefault ones", "job ones", "job ones"),
    ("job gc_collect_main visit_decref", "job [gc]", "job [gc]"),
    ("job [gc] gc_collect_main visit_decref", "job [gc]", "job [gc]"),
    ("job gc_collect_main _PyEval_EvalFrameDefault ones [gc]", "job [gc] ones", "job [gc] ones"),
    ("job [gc] scan list_contains malloc", "job scan [gc]", "job [gc]"),
    ("job [GIL] scan take_gil pthread_cond_timedwait", "job scan [GIL]", "job [GIL]"),
    ("job take_gil pthread_cond_timedwait futex_wait", "job [GIL]", "job [GIL]"),
    ("job list_contains pthread_cond_timedwait", "job [GIL]", "job [GIL]"),
    ("job scan pthread_cond_timedwait", "job scan pthread_cond_timedwait", "job"),
    ("list_contains read", "[interpreter] read", "[interpreter]"),
])
def test_each_view_keeps_its_frames(folder, binaries, recorded, mixed, alone):
    path = Process(binaries).save(folder, f"{START} {recorded}")
    assert stacks(path) == [mixed]
    assert stacks(path, "--frames", "script") == [alone]
    native = [name for name in f"{START} {recorded}".split()
              if name not in {*SCRIPTS, "[gc]", "[GIL]"}]
    assert stacks(path, "--frames", "native") == [
        " ".join(native).replace("trampoline", "[jit]+0x40")]


def test_a_program_that_embeds_the_interpreter_keeps_its_own_frames(folder, binaries):
    path = Process(binaries, "editor").save(
        folder, "__libc_start_main main run_plugin _PyEval_EvalFrameDefault job cfunction_call "
                "insert_text PyLong_FromLong")
    assert stacks(path) == ["__libc_start_main main run_plugin job insert_text"]


def test_a_thread_without_python_and_a_cut_stack_say_so(folder, binaries):
    path = Process(binaries).save(folder, "__libc_start_main scan")
    assert stacks(path) == ["__libc_start_main scan"]
    assert stacks(path, "--frames", "script") == ["[native]"]
    path = Process(binaries).save(folder, "_PyEval_EvalFrameDefault job", root=2, state=xag.KERNEL)
    assert stacks(path) == stacks(path, "--frames", "script") == ["[truncated] job [kernel]"]


def test_a_pack_has_all_views(folder, binaries):
    path = Process(binaries).save(folder, f"{START} job gc_collect_main scan")
    views = [("--frames", view) for view in ("mixed", "native", "script")]
    before = [stacks(path, *view) for view in views]
    xagent("pack", path)
    assert [stacks(path, *view, "--sysroot", folder) for view in views] == before


def test_one_function_is_one_row_whoever_loaded_it(folder):
    first = xag.started().runtime().code(1, "f", "/a.py").code(2, "f", "/a.py")
    first.code(3, "f", "/b.py")
    first.sample(script(1)).sample(script(2)).sample(script(3)).sample(script(4))
    second = xag.started(2, pid=101).runtime().code(3, "f", "a.py").sample(script(3))
    found = rows(save(folder, first.end().chunk(), second.end().chunk()))
    assert sorted((row["self"] // PERIOD, row.get("file") or row["name"]) for row in found) == [
        (1, "/b.py"), (1, "[unknown Python]"), (3, "/a.py")]


def test_diff_matches_a_function_that_has_moved(folder):
    def one_run(name, number, line, times):
        epoch = xag.started().runtime().code(number, "A.f", "/a.py", line).code(9, "g")
        epoch.sample(script(number), times=times).sample(script(9), times=1000)
        return save(folder, epoch.end().chunk(), name=name)
    result = xagent("diff", "--json", one_run("a.xag", 1, 5, 1000), one_run("b.xag", 2, 8, 3000))
    assert [row["name"] for row in json.loads(result.stdout)["rows"]] == ["A.f", "g"]


@pytest.mark.parametrize("recorded, function, call", [
    ("launcher job Queue.get read", "job", "read"),
    ("launcher ones Queue.get read", "ones", "read"),
    ("job scan read", "job", "read"),
    ("job Packer.pack Queue.get take_gil pthread_cond_timedwait", "Packer.pack", "[GIL]"),
    ("job [GIL] list_contains futex_wait", "job", "[GIL]"),
])
@pytest.mark.parametrize("view", ["mixed", "script"])
def test_a_wait_site_is_the_programs_python(folder, binaries, recorded, function, call, view):
    path = Process(binaries, event="wall").save(folder, f"{START} {recorded}", state=OFF_CPU)
    site, = json.loads(xagent("report", "--json", "--frames", view, path).stdout)["wait_sites"]
    assert (site["function"], site["call"]) == (function, call)


def test_the_heap_is_charged_to_the_programs_python(folder, binaries):
    process = Process(binaries, event="alloc")
    process.epoch.block(1, 4096, *process.frames(f"{START} job ones scan"), at_us=5)
    process.epoch.block(2, 1 << 20, *process.frames(f"{START} job Packer.pack PyLong_FromLong"),
                        at_us=6, flags=xag.MAPPING)
    path = save(folder, process.epoch.end().chunk())
    assert {row["name"]: row["self"] for row in rows(path) if row["self"]} == {
        "job": 4096, "Packer.pack": 1 << 20}
    assert "PYTHONMALLOC=malloc" in words("report", path)


def test_a_lock_is_charged_to_the_function_that_asked(folder, binaries):
    process = Process(binaries, event="lock")
    process.epoch.lock(xag.WAITER, (0, 64), 50, *process.frames(f"{START} job list_contains read"),
                       at_us=90)
    assert "job (job.py:10)" in words("report", "--by", "lock",
                                      save(folder, process.epoch.end().chunk()))


def test_the_gils_mutex_has_a_name(folder):
    (folder / "f.c").write_text("char _PyRuntime[512];")
    path = build(folder, "-shared", "-nostdlib", sources=["f.c"], name="python3")
    address = int(re.search(r"(\w+) B _PyRuntime", run(["nm", path]).stdout)[1], 16)
    epoch = xag.Epoch(event="lock")
    epoch.add(xag.record(2, 2, True, 0, 0, 1 << 30, path, bytes.fromhex(build_id(path))))
    epoch.thread().lock(xag.WAITER, (2, address + 0x1b8), 50, (2, 1, True), at_us=90)
    assert "the GIL's mutex (_PyRuntime+0x1b8)" in words("report", "--by", "lock",
                                                         save(folder, epoch.end().chunk()))


def test_what_is_missing_is_said(folder):
    torn = xag.started().runtime(torn=1).sample(1, times=10).runtime(torn=2).end()
    assert "In 3 samples (30.0%) Python was changing" in words("report", save(folder, torn.chunk()))
    unknown = xag.started().runtime("3.99.0", status=xag.UNKNOWN_VERSION).sample(1)
    path = save(folder, unknown.chunk())
    assert "does not know Python 3.99.0" in words("report", path)
    assert stacks(path) == ["m+0x1"]
    assert "found no Python frames" in words("report", "--frames", "script", path)
    assert "mixed, native or script" in xagent("report", "--frames", "c", path, status=2).stderr


@pytest.fixture
def with_source(folder):
    source = folder / "job.py"
    source.write_text("class Packer:\n    @timed\n    def pack(\n        self,\n    ):\n"
                      "        hot = {\n        }\n\n        return hot\n\n    def other(self):\n")
    os.utime(source, ns=(0, xag.START_NS - 1))
    epoch = xag.started().runtime().code(1, "<module>", "<string>")
    epoch.code(2, "Packer.pack", source, 2, 1, bytes([0, 4]))
    return save(folder, epoch.sample(script(1), script(2, 0), times=5).end().chunk())


def test_annotate_shows_the_whole_function_and_no_more(folder, with_source):
    text = words("annotate", "pack", with_source)
    assert "2 @timed" in text and "100.00% 100.00% 6 hot = {" in text
    assert text.endswith("9 return hot")
    (folder / "job.py").touch()
    assert "has changed since the program started" in words("annotate", "pack", with_source)
    assert "not read from a file" in words("annotate", "<module>", with_source)


def test_annotate_shows_the_heaviest_module_and_lists_the_others(folder):
    epoch = xag.started().runtime()
    for number, file in enumerate(["/light.py", "/heavy.py", "<string>"], 1):
        epoch.code(number, "<module>", file, 1, 1).sample(script(number, 0), times=number ** 2 + 2)
    path = save(folder, epoch.end().chunk())
    text = words("annotate", "<module>", path)
    assert text.count("Shares are of") == 1 and "<module> (heavy.py:1) Self 30.00%" in text
    assert "55.00% <module> (<string>:1) 15.00% <module> (light.py:1)" in text
    assert "Self 15.00%" in words("annotate", "<module> (light.py:1)", path)
    assert words("annotate", "--all", "<module>", path).count("Shares are of") == 3


def test_the_collector_has_no_line(folder, binaries):
    path = Process(binaries).save(folder, f"{START} job [gc]")
    assert rows("--by", "line", path)[0]["name"] == "[gc]"


def test_the_exports_have_python(folder, with_source):
    for name in "svg", "pprof", "callgrind":
        xagent("convert", "--format", name, "-o", folder / name, with_source)
    assert "5.00 ms, 100.00%, Python" in (folder / "svg").read_text()
    for figures in viewers.pprof(folder / "pprof"), viewers.callgrind(folder / "callgrind"):
        assert figures.own["Packer.pack"] == figures.inclusive["<module>"] == 5 * PERIOD
