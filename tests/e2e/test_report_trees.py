"""The options of trees, --fold-libraries, and the rows that a table leaves out."""
import json
import re

import pytest

import xag
from support import BUILD, require, run, xagent
from xag import save

# Each stack has its own power of two as its weight.
STACKS = """\
main;parse;walk;walk;walk;copy 1
main;parse;walk;visit;walk 2
main;render;walk;visit 4
main;render;copy 8
main;idle 10000
"""

CXX = """#include <algorithm>
#include <map>
#include <string>
#include <thread>
__attribute__((noinline)) void work() {
    std::map<std::string, int> words;
    for (long i = 0; i < 300000; i++) words[std::to_string(i * 7919 % 10007)]++;
}
int main() { std::thread other([] { work(); }); work(); other.join(); }
"""

RUST = """#[inline(never)]
fn work() {
    let mut words = std::collections::BTreeMap::new();
    for i in 0..300000u64 {
        *words.entry((i.wrapping_mul(7919) % 10007).to_string()).or_insert(0) += 1;
    }
    assert!(words.len() > 1);
}
fn main() { let other = std::thread::spawn(|| work()); work(); other.join().unwrap(); }
"""


@pytest.fixture
def stacks(folder):
    (folder / "a.folded").write_text(STACKS)
    return folder / "a.folded"


def report(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)


def drawn(text):
    """The names of a tree in text, with their indentation."""
    head, *lines = text[text.rindex("\n", 0, text.index("Function, then")) + 1:].splitlines()
    return [line[head.index("Function"):] for line in lines if "%" in line[:7]]


@pytest.mark.parametrize("options, key, expected", [
    ("--callers-of ^copy$", "callers",
     "copy 9, .render 8, ..main 8, .walk 1, ..parse 1, ...main 1"),
    ("--callers-of walk", "callers", "walk 7, .render 4, ..main 4, .visit 2, ..walk 2, ...parse 2, "
                                     "....main 2, .parse 1, ..main 1"),
    ("--callers-of walk|visit --depth 1", "callers",
     "walk 7, .render 4, .visit 2, .parse 1, visit 6, .walk 6"),
    ("--callees-of walk", "tree", "walk 7, .visit 6, ..walk 2, .copy 1"),
    ("--callees-of render|visit --depth 1", "tree",
     "render 12, .copy 8, .walk 4, visit 6, .walk 2"),
    ("--depth 2 --min-percent 0", "tree", "main 10015, .idle 10000, .render 12, .parse 3"),
    ("--callers --depth 1", "callers", "idle 10000, .main 10000"),
])
def test_trees_count_each_sample_once_in_text_and_json(stacks, options, key, expected):
    nodes = report(*options.split(), stacks)[key]
    assert ", ".join(f"{'.' * n['depth']}{n['name']} {n['total']}" for n in nodes) == expected
    assert drawn(xagent("report", *options.split(), stacks).stdout) == [
        " " * node["depth"] + node["name"] for node in nodes]


def test_callees_keep_their_self_weight_at_the_last_level(stacks):
    nodes = report("--callees-of=walk", "--depth=1", stacks)["tree"]
    assert [(node["name"], node["self"]) for node in nodes] == [("walk", 0), ("visit", 4),
                                                                ("copy", 1)]


@pytest.mark.parametrize("option, key", [("--callers-of", "callers"), ("--callees-of", "tree")])
def test_a_recursive_function_has_the_heap_figures_of_its_row(folder, option, key):
    epoch = xag.heap(interval=4096).block(1, 64, 1, 2, at_us=1, weight=4096)
    path = save(folder, epoch.block(2, 256, 1, 2, 3, 2, at_us=2, weight=4200).end().chunk())
    result = report(option, "0x2$", path)
    row, = (row for row in result["rows"] if row["name"] == "m+0x2")
    for figure in ("name", "total", "total_margin", "block_size"):
        assert result[key][0][figure] == row[figure]


def test_patterns_that_match_nothing_and_options_that_clash(stacks):
    assert "--callers-of 'x' matches no" in xagent("report", "--callers-of=x", stacks).stderr
    for words in ("--callees-of=a(", "--callers-of=a --callees-of=b", "--depth=0", "--depth=x",
                  "--timeline --tree", "--depth=2 --by=line"):
        assert xagent("report", *words.split(), stacks, status=2).stdout == ""


def test_start_up_frames_take_one_line_unless_they_are_asked_for(folder):
    path = folder / "a.folded"
    start = "app;_start;__libc_start_main;__libc_start_call_main"
    path.write_text(f"{start};main 1\n{start};exit 4\napp;clone3;start_thread;run;clone 2\n")
    assert drawn(xagent("report", "--tree", path).stdout) == [
        "app", " _start (start-up)", "  exit", "  main", " clone3 (start-up)", "  run", "   clone"]
    assert drawn(xagent("report", "--callees-of=start_thread", path).stdout)[0] == "start_thread"
    assert len(report("--tree", path)["tree"]) == 10


def test_the_default_table_has_no_row_that_reads_zero(folder):
    path = folder / "a.folded"
    path.write_text("main;hot 1000000\nmain;warm 1000\nmain;cold 1\n")

    def names(*options):
        return re.findall(r"%.* (\w+)$", xagent("report", *options, path).stdout, re.MULTILINE)
    assert names() == ["hot", "warm"]
    assert " 0.00%" not in xagent("report", path).stdout
    assert names("--sort=total") == ["main", "hot", "warm"]
    assert names("--limit=0") == ["hot", "warm", "cold", "main"]


@pytest.mark.parametrize("source, text, compiler", [
    ("app.cc", CXX, ["g++", "-O2", "-g", "-pthread"]), ("app.rs", RUST, ["rustc", "-O", "-g"])],
    ids=["c++", "rust"])
def test_libraries_fold_into_the_programs_own_function(folder, source, text, compiler):
    require(compiler[0])
    (folder / source).write_text(text)
    run([*compiler, source, "-o", "app"], cwd=folder)
    run([BUILD / "xagent", "record", "-o", "app.xag", "--", "./app"], cwd=folder)

    def shown(*words):
        return run([BUILD / "xagent", *words, "--focus", "work$", "app.xag"], cwd=folder).stdout
    plain, folded = (json.loads(shown("report", "--json", *more))
                     for more in ([], ["--fold-libraries"]))
    assert folded["total"] == plain["total"] and not plain["rows"][0]["name"].endswith("work")
    assert {row["name"] for row in folded["rows"] if row["self"]} - {"[kernel]", "[unsampled]"} in (
        {"work"}, {"app::work"})
    assert not re.search("std::|core::|alloc::|_start",
                         shown("convert", "--format=folded", "--fold-libraries"))
    top = drawn(shown("report", "--depth=2"))
    assert len(top) == 4 and all(line.endswith(" (start-up)") for line in top[::2])
    assert all(re.search("main|work", line) for line in top[1::2])
