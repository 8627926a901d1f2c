"""Whom a heap report blames, and what it says where its figures could mislead."""
import math
import re

import pytest

from support import require, run, stage, xagent
from test_reading_heap import amounts, report
from xag import MAPPING, RESTATED, ROTATED, heap, save

MIB = 1 << 20
CONTAINERS = """#include <string>
#include <vector>
#include <sys/mman.h>
std::vector<std::string> lines;
__attribute__((noinline)) void remember() { lines.emplace_back(5000, 'x'); }
__attribute__((noinline)) bool map() { return mmap(0, 1 << 20, 3, MAP_PRIVATE | MAP_ANON, -1, 0); }
int main() { for (int i = 0; i < 1000; i++) remember(); return !map(); }
"""


def text(*arguments):
    return " ".join(xagent("report", *arguments).stdout.split())


def build(folder, compiler, name, source):
    require(compiler)
    (folder / name).write_text(source)
    run([compiler, "-O2", "-g", "-o", folder / "app", folder / name])
    return folder / "app"


def test_bytes_go_to_the_programs_own_code(folder):
    path = folder / "a.xag"
    program = build(folder, "g++", "app.cc", CONTAINERS)
    run([stage() / "xagent", "record", "-e", "alloc", "--alloc-interval", "0", "-o", path, program])
    own = {row["name"]: row["self"] for row in report("peak", path)["rows"] if row["self"]}
    assert own == {"remember": 1000 * 5001 + 1024 * 32, "map": MIB}
    assert report("peak", path, "--by", "line")["rows"][0]["name"].endswith("app.cc:5")
    assert "_start" not in text("-e", "peak", path)
    assert "_start" in text("-e", "peak", "--sort", "total", path)
    assert re.search(r"(82\.\d\d%) +\1 +5 ", xagent("annotate", "-epeak", "remember", path).stdout)
    assert "remember" in xagent("diff", "-e", "peak", path, path).stdout
    raw = report("peak", path, "--innermost")["rows"]
    assert raw[0]["name"].startswith("std::") and raw[1]["name"] == "[mmap]"
    assert "std::" in text("-e", "peak", "--tree", path)


def growing(folder, name, blocks, freed_us):
    epoch = heap()
    for number in range(1, blocks + 1):
        epoch.block(number, MIB, 1, at_us=number * 1000)
    for number in range(1, blocks + 1):
        epoch.free(number, freed_us + number)
    return save(folder, epoch.memory(100_000, MIB, MIB).end(at_us=100_000).chunk(), name=name)


@pytest.mark.parametrize("start, kept", [([], 20), (["--time", "10.5ms.."], 10)])
def test_a_heap_that_is_freed_at_exit_gets_a_range(folder, start, kept):
    path = growing(folder, "a.xag", 20, 99_000)
    said = text("-e", "live", *start, path)
    assert "--event peak" in said and "--alloc-interval" not in said
    assert amounts("live", path, "--time", re.search(r"--time (\S+),", said)[1]) == {1: kept * MIB}
    assert "fell" not in text("-e", "live", *start, growing(folder, "early.xag", 20, 30_000))


def test_the_gate_says_what_it_cannot_see(folder):
    sides = growing(folder, "a.xag", 5, 99_000), growing(folder, "b.xag", 20, 99_000)
    result = xagent("diff", "-e", "live", "--fail-above", "10", *sides)
    assert all("--event peak" in " ".join(text.split()) for text in (result.stderr, result.stdout))
    xagent("diff", "-e", "peak", "--fail-above", "10", *sides, status=3)


def test_a_kill_is_no_missing_process(folder):
    program = build(folder, "cc", "app.c", """#include <signal.h>
        #include <stdlib.h>
        #include <time.h>
        int main(void) { void *volatile kept = malloc(64 << 20);
                         while (clock() < CLOCKS_PER_SEC / 4) {} raise(SIGKILL); }""")
    run([stage() / "xagent", "record", "-e", "alloc", "-o", folder / "a.xag", program], status=137)
    said = text("-e", "live", folder / "a.xag")
    assert "8 MiB of changes" in said and "CPU time" not in said


def test_a_later_piece_says_what_it_lacks(folder):
    first = save(folder, heap().block(1, 100, 1, at_us=10).end(ROTATED, 30).chunk(), name="a.xag")
    epoch = heap(1, 1).block(1, 100, 1, at_us=40, flags=RESTATED, allocated_us=10)
    later = save(folder, epoch.live_set(40, 1, 1).free(1, 50).end(at_us=60).chunk(), name="b.xag")
    for event in "live", "peak":
        assert "was idle" in text("-e", event, later)
        assert "was idle" not in text("-e", event, first, later)
    assert "block was freed" not in text("-e", "live", later)
    said = text("-e", "live", "--time", "..20us", later)
    assert "peak unknown" in said and "ends before these pieces" in said and "Live is" not in said


def test_a_range_says_which_blocks_are_live(folder):
    epoch = heap().block(1, 100, 1, at_us=10).block(2, 30, 1, at_us=2_000_000)
    said = text("-e", "live", "--time", "1..", save(folder, epoch.end().chunk()))
    assert "Live 30 B allocated after 1.00 s, and 130 B in all" in said


def test_the_largest_interval_is_given(folder):
    epoch = heap(interval=65536)
    for number, interval in enumerate([65536, 2 * MIB, 65536], 1):
        weight = round(4000 / -math.expm1(-4000 / interval))
        epoch.block(number, 4000, 1, at_us=number, weight=weight).free(number, number)
    said = text("-e", "live", save(folder, epoch.end().chunk()))
    assert "One sample in 64.0 KiB to 2.00 MiB" in said and "was up to 2.00 MiB" in said


@pytest.mark.parametrize("resident, warns", [(100 * MIB, True), (4000 * MIB, False)])
def test_untouched_mappings_are_named(folder, resident, warns):
    epoch = heap().block(1, 4096 * MIB, 1, at_us=10, flags=MAPPING).block(2, 50, 2, at_us=20)
    path = save(folder, epoch.memory(30, resident, resident).end(at_us=40).chunk())
    assert ("--ignore '[mmap]'" in text("-e", "live", path)) == warns
    assert amounts("live", path, "--ignore", "[mmap]") == {2: 50}


def test_no_share_has_a_margin_above_100_points(folder):
    epochs = {leaf: heap(interval=1000).block(1, 10, leaf, at_us=1, weight=1005) for leaf in (1, 2)}
    sides = [save(folder, epochs[leaf].end().chunk(), name=f"{leaf}.xag") for leaf in epochs]
    table = xagent("diff", "--share", "-e", "live", *sides).stdout
    margins = re.findall(r"% +[-+][\d.]+ +([\d.]+)", table)
    assert len(margins) == 2 and max(map(float, margins)) <= 100
