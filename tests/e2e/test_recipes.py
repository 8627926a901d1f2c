"""Follows each recipe of the manual: runs its commands, and checks the answer that it promises.

A recipe is a section of docs/recipes.md. Its commands are the indented lines; output is fenced.
"""
import json
import os
import re
import shutil
from pathlib import Path

import pytest

import pythons
from node import need_lines_from_node
from support import BUILD, ROOT, require, run, stage, xagent
from symbolizing import SOURCES

WORKLOADS = ROOT / "tests/workloads"
TESTED = set()


def read_recipes():
    """The commands under each heading. A shell loop is one command."""
    page = re.sub(r"(?ms)^```.*?^```$", "", (ROOT / "docs/recipes.md").read_text())
    sections = (section.split("\n", 1) for section in page.split("\n## ")[1:])
    return {title: re.findall(r"(?m)^    (for (?:.*\n)+?    done$|.+)", text)
            for title, text in sections}


class Recipe:
    def __init__(self, title, folder):
        self.commands = read_recipes()[title]
        self.folder = folder

    def install(self, workload, name):
        shutil.copy(stage() / "workloads" / workload, self.folder / name)

    def step(self, status=0):
        """Runs the next command."""
        folders = BUILD.resolve(), os.path.dirname(pythons.SYSTEM), os.environ["PATH"]
        env = {"PATH": ":".join(map(str, folders)), "COLUMNS": 80, "MAKEFLAGS": "",
               "GOCACHE": stage() / "go-cache"}
        return run(["sh", "-ec", self.commands.pop(0)], cwd=self.folder, env=env, status=status)

    def outputs(self, count=None):
        """Runs the next few commands, or all that are left."""
        return [self.step().stdout for _ in range(count or len(self.commands))]

    def fill_in(self, pattern, value):
        """Does what a reader does with a value that the page took from its own output."""
        self.commands = [re.sub(pattern, value, command) for command in self.commands]

    def report(self, name, *flags):
        return json.loads(xagent("report", "--json", *flags, self.folder / name).stdout)


@pytest.fixture
def recipe(request, folder):
    return Recipe(request.param, folder)


def follows(title):
    TESTED.add(title)
    return pytest.mark.parametrize("recipe", [title], indirect=True, ids=["recipe"])


def table_rows(text):
    return re.findall(r"(?m)^ *\d+\.\d\d%.*", text)


def hottest_line(listing):
    lines = re.findall(r"(?m)^ *([\d.]+)% +[\d.]+% +\d+ +(.*)", listing)
    return max(lines, key=lambda line: float(line[0]))[1]


def test_every_recipe_has_a_test():
    assert set(read_recipes()) == TESTED


@follows("Which line is hot?")
def test_hot_line(recipe):
    require("cc")
    shutil.copy(WORKLOADS / "primes.c", recipe.folder)
    _, _, table, source, _ = recipe.outputs()
    assert " is_prime " in table_rows(table)[0]
    assert hottest_line(source) == "if (number % divisor == 0)"
    assert (recipe.folder / "primes.html").stat().st_size > 0


@follows("Where is the leak?")
def test_leak(recipe):
    recipe.install("leaky_server", "server")
    _, whole, later, lines = recipe.outputs()
    assert re.search(r"4\.00 KiB +0%  fill_cache .*\n.*1\.00 KiB +0%  open_session", whole)
    assert re.search(r"%  open_session\n.*%   handle_request\n", later)
    assert "fill_cache" not in later and "parse_request" not in later
    assert re.search(r"total 100.00% \([\d.]+ MiB \+-\d+%\)", lines)
    assert hottest_line(lines).startswith("use(malloc(SESSION_SIZE")


@follows("Who allocates the most?")
def test_allocations(recipe):
    recipe.install("leaky_server", "server")
    _, allocated, peak = recipe.outputs()
    # On a busy machine, the thread may be preempted while it has a block.
    assert re.search(r"2\.00 KiB +(9\d|100)%  parse_request ", table_rows(allocated)[0])
    assert " fill_cache " in table_rows(peak)[0]


@follows("What is my service waiting for?")
def test_waits(recipe):
    recipe.install("slow_service", "service")
    truth, whole, callers = recipe.outputs()
    assert re.search(r"(?s)running.*waiting.* in 4 idle threads.*pthread_mutex_lock +look_up\s+"
                     r"slow_service.cc:39.*nanosleep +refresh_cache\s+slow_service.cc:33", whole)
    assert re.search(r"look_up\n.*handle_requests", callers)
    _, slept_ns, looked_up_ns = map(int, re.findall(r"\d+", truth))
    found = {(site["function"], site["call"]): site
             for site in recipe.report("service.xag")["wait_sites"]}
    assert found["refresh_cache", "nanosleep"]["total_ns"] == pytest.approx(slept_ns, rel=0.15)
    assert found["refresh_cache", "nanosleep"]["waits"] == 25
    # The end of a wait that the agent does not wrap is seen late, so only the lower bound is known.
    assert found["look_up", "pthread_mutex_lock"]["total_ns"] > 0.85 * looked_up_ns


@follows("Who holds the lock?")
def test_lock_holder(recipe):
    recipe.install("price_service", "service")
    _, table, source, tree = recipe.outputs()
    assert re.search(r"shop::cache_mutex\n.*waiter .* look_up_price \(price_service.cc:\d+\)\n",
                     table)
    assert re.search(r"holder +\d+% (\w+)", table)[1] == "refresh_cache"
    assert "sleep_for" in source
    assert "refresh_cache" in tree and "std::mutex" not in tree


@follows("Is it a deadlock?")
def test_deadlock(recipe):
    recipe.install("price_service", "service")
    assert "Deadlock: " in recipe.step(status=None).stderr
    [table] = recipe.outputs()
    text = " ".join(table.split())
    assert text.startswith("Deadlock: ")
    assert re.search(r"in sell \(\S+\) for shop::orders_mutex, held by canceller", text)
    assert re.search(r"in cancel \(\S+\) for shop::stock_mutex, held by seller", text)


@follows("Which Python function is slow?")
def test_python(recipe):
    shutil.copy(WORKLOADS / "job.py", recipe.folder)
    _, table, source = recipe.outputs()
    assert " dedupe " in table_rows(table)[0] and "libz" in table
    assert "_PyEval" not in table and "__libc_start" not in table
    assert hottest_line(source) == "if word not in seen:"


BENCHMARK = """
    #include <string.h>
    #include <time.h>
    static char text[1 << 16];
    char *volatile where = text;
    volatile size_t sink;
    __attribute__((noipa)) void lookup(long until) {
        while (clock() < until) for (int i = 0; i < 200; i++) sink = strlen(where);
    }
    __attribute__((noipa)) void steady(long until) {
        while (clock() < until) for (volatile int i = 0; i < 100000; i++);
    }
    int main(void) { memset(text, 1, sizeof(text) - 1); steady(30000); lookup(UNTIL); return 0; }
"""


@follows("Did this pull request make it slower?")
def test_pull_request(recipe):
    require("gcc")
    folder = recipe.folder
    for name, until in (("base", 50_000), ("change", 150_000)):
        (folder / name).mkdir()
        (folder / name / "benchmark.c").write_text(BENCHMARK)
        run(["gcc", "-g", "-O1", f"-DUNTIL={until}", folder / name / "benchmark.c",
             "-o", folder / name / "benchmark"])
    _, _, table, _ = recipe.outputs(4)
    assert "* lookup\n" in table and "* steady\n" not in table
    assert (folder / "change.html").stat().st_size > 0
    verdict = recipe.step(status=3).stderr
    assert recipe.commands == []
    assert re.findall(r"regression: (\w+)", verdict) == ["the", "lookup", "main"]
    assert verdict.splitlines()[-1].startswith("FAIL")
    comment = (folder / "comment.md").read_text()
    assert "| `lookup` |" in comment and "`_start`" not in comment

    # The same runs also serve for the other ways to place the blame.
    sides = folder / "before/1.xag", folder / "after/1.xag"
    assert "mostly under lookup" in xagent("diff", "--fail-above", 5, *sides, status=3).stderr

    def changes(key):
        rows = json.loads(xagent("diff", "--json", "--by", key, *sides).stdout)["rows"]
        return {row["name"]: row["weight"] for row in rows}

    modules = [name for name, change in changes("module").items() if change["significant"]]
    assert any(name.startswith("libc") for name in modules) and "benchmark" not in modules
    own = changes("file")["benchmark.c"]
    assert own["before"] > 0 and own["after"] > 0


@follows("What caused the spike in my service?")
def test_spike(recipe):
    recipe.install("spiky_service", "service")
    _, truth, timeline = recipe.outputs(3)
    spike = re.search(r"Highest load: --time (\S+)", timeline)[1]
    began_ns, ended_ns = map(int, truth.split())
    start_ns = recipe.report("profiles", "--timeline")["start_unix_ns"]
    first, last = (start_ns + float(bound) * 1e9 for bound in spike.split(".."))
    assert first < ended_ns and last > began_ns
    recipe.fill_in(r"(?<=--time )\S+", spike)
    table, callers = recipe.outputs()
    assert re.search(r" (rebuild_index|compare_keys) ", table_rows(table)[0])
    assert not re.search("[qm]sort", table)
    assert re.search(r"rebuild_index\n.* expire_cache\n.* main\n.* _start \(start-up\)\n", callers)


@follows("Which file makes the build slow?")
def test_build(recipe):
    require("make", "gcc")
    names = [f"a_source_folder/parser_{word}_tables" for word in ("first", "slow", "third")]
    (recipe.folder / "a_source_folder").mkdir()
    for name in names:
        (recipe.folder / f"{name}.c").write_text("".join(
            f"int f{i}(int n) {{ int s = 0; while (n--) s += n * {i} ^ s; return s; }}\n"
            for i in range(150 if "slow" in name else 1)))
    (recipe.folder / "Makefile").write_text(
        f"CC = gcc\nCFLAGS = -O2 {' '.join(f'-DOPTION_{i}=1' for i in range(20))}\n"
        f"all: {' '.join(name + '.o' for name in names)}\nclean:\n\trm -f */*.o\n")
    commands = table_rows(recipe.outputs(2)[1])
    assert " cc1 " in commands[0] and "parser_slow_tables.c" in commands[0]
    assert max(map(len, commands)) <= 80
    for name in names:
        assert any(" cc1 " in row and f"{Path(name).name}.c" in row for row in commands)
    recipe.fill_in(r"(?<=--process )\d+", commands[0].split()[-1])
    programs, slowest, _, steps = recipe.outputs()
    assert programs.startswith("cc1: ") and re.search(r" cc1 +3 pids$", table_rows(programs)[0])
    assert re.match(r"cc1: .* 1 of \d+ processes", " ".join(slowest.split()))
    assert "step=build" in table_rows(steps)[0]


@follows("Which JavaScript function is slow?")
def test_node(recipe):
    require("node")
    shutil.copy(SOURCES / "spin.js", recipe.folder / "app.js")
    _, table, _, source = recipe.outputs()
    assert re.search(r" fibonacci +\[jit\]", table_rows(table)[0])
    need_lines_from_node()
    assert re.search(r"% +3 +return n < 2", source)


@follows("Which Java method is slow?")
def test_java(recipe):
    require("java", "javac")
    run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", recipe.folder, SOURCES / "Spin.java"])
    _, table = recipe.outputs()
    assert re.search(r" Spin\.fibonacci +\[jit\]", table_rows(table)[0])


GO_WITHOUT_C = """package main

import _ "runtime/cgo"

func fibonacci(n int) int {
    if n < 2 {
        return n
    }
    return fibonacci(n-1) + fibonacci(n-2)
}

func main() { println(fibonacci(39)) }
"""


@follows("Which Go function is slow?")
def test_go(recipe):
    require("go", "gcc")
    (recipe.folder / "go.mod").write_text("module app\n\ngo 1.18\n")
    (recipe.folder / "main.go").write_text(GO_WITHOUT_C)
    _, _, tree = recipe.outputs()
    assert [row.split()[-1] for row in table_rows(tree)[:4]] == [
        "runtime.goexit", "runtime.main", "main.main", "main.fibonacci"]
