"""lock and lock-holder, on recordings whose every wait is known."""
import json
import re

import pytest

import symbolizing
import xag
from support import require, run, xagent
from viewers import run_pprof
from xag import HOLDER, ROTATED, WAITER, locks, save

GLOBAL, ON_HEAP = (2, 0x4040), (0, 0x7000)
MS = 1_000_000


def report(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)


def amounts(event, *arguments):
    return {row["name"]: row["self"] for row in report("-e", event, *arguments)["rows"]
            if row["self"]}


def text_of(*arguments):
    return " ".join(xagent(*arguments).stdout.split())


def other(epoch, serial, name):
    return epoch.thread(serial, name, tid=99 + serial, clock=0, period=0)


@pytest.fixture
def simple(folder):
    epoch = locks().lock(WAITER, GLOBAL, 8000, 9, 1, at_us=10_000)
    epoch.lock(WAITER, ON_HEAP, 10, 9, 2, at_us=20_000, times=100)
    epoch.lock(WAITER, ON_HEAP, 2000, 9, 1, at_us=30_000)
    other(epoch, 2, "worker").lock(HOLDER, GLOBAL, 8000, 9, 3, at_us=10_000)
    epoch.lock(HOLDER, ON_HEAP, 30, 9, 4, at_us=20_000, times=100)
    return save(folder, epoch.end(at_us=40_000).chunk())


def test_one_event_shows_as_two(simple):
    assert amounts("lock", simple) == {"m+0x1": 10 * MS, "m+0x2": MS}
    assert amounts("lock-holder", simple) == {"m+0x3": 8 * MS, "m+0x4": 3 * MS}
    assert amounts("lock", simple, "--count") == {"m+0x1": 2, "m+0x2": 100}
    assert amounts("lock-holder", simple, "--count") == {"m+0x3": 1, "m+0x4": 100}
    assert amounts("lock", simple, "--time", "4ms..7ms") == {"m+0x1": 3 * MS}
    info = json.loads(xagent("info", "--json", simple).stdout)
    assert (info["events"], info["stuck"]) == (["lock", "lock-holder"], [])
    for command in "report", "info":
        text = text_of(command, simple)
        assert "About 102 waits for 2 locks; the longest took 8.00 ms" in text
        assert "clock" not in text and "samples a second" not in text


def test_the_heading_does_not_count_a_hold_twice(folder):
    epoch = locks().lock(HOLDER, GLOBAL, 8000, 9, 3, at_us=10_000)
    epoch.sample(9, 3, weight=MS, details=(HOLDER, 0, 0, xag.MUTEX, *GLOBAL))  # until a waiter woke
    text = text_of("report", "-e", "lock-holder", save(folder, epoch.end(at_us=20_000).chunk()))
    assert "9.00 ms of waiting caused in 1 thread, 1 process 1 hold of 1 lock" in text


def test_a_row_for_each_lock(simple):
    first, second = report("--by", "lock", simple)["rows"]
    assert (first["name"], first["total"], first["count"]) == ("m+0x4040, first contended in "
                                                               "m+0x1 (m)", 8 * MS, 1)
    assert second["name"] == "mutex at 0x7000, first contended in m+0x2 (m)"
    assert (second["total"], second["count"], second["longest_ns"]) == (3 * MS, 101, 2 * MS)
    assert [(site["name"], site["total"]) for site in second["waiters"] + second["holders"]] == [
        ("m+0x1", 2 * MS), ("m+0x2", MS), ("m+0x4", 3 * MS)]
    assert "holder 100% m+0x4" in text_of("report", "--by", "lock", simple)


def test_by_lock_needs_the_event(folder):
    path = save(folder, xag.started().sample(1).end().chunk())
    assert "did not measure lock" in xagent("report", "--by", "lock", path, status=1).stderr
    assert "--event cpu" in xagent("report", "--by", "lock", "-e", "cpu", path, status=1).stderr


def test_no_contention_is_an_answer(folder):
    path = save(folder, locks().end().chunk())
    assert "Note: No lock was contended" in text_of("report", "--by", "lock", path)


def test_globals_are_named_also_in_a_pack(folder):
    require("g++")
    source = folder / "globals.cc"
    source.write_text("namespace shop { long cache[9]; } static long plain[5];\n"
                      "int main(int n, char **) { return plain[n]++; }\n")
    program = folder / "globals"
    run(["g++", "-Wl,--build-id", "-o", program, source])
    address = {name: int(value, 16) for value, name in
               re.findall(r"(\w+) \w (\S+)", run(["nm", "-C", program]).stdout)}
    epoch = xag.Epoch(event="lock", hz=0, clock=0)
    epoch.module(2, str(program), bytes.fromhex(symbolizing.build_id(program))).thread(clock=0)
    for length, lock in (20, address["shop::cache"] + 0x28), (10, address["plain"]):
        epoch.lock(WAITER, (2, lock), length, address["main"], at_us=100)
    path = save(folder, epoch.end().chunk())
    xagent("pack", path)
    program.unlink()
    rows = report("--by", "lock", path)["rows"]
    assert [(row["name"], row["waiters"][0]["name"]) for row in rows] == [
        ("shop::cache+0x28", "main"), ("plain", "main")]


def deadlocked():
    epoch = locks().stuck(GLOBAL, 9, 1, at_us=60_000, since_us=10_000, holder=101)
    other(epoch, 2, "worker").stuck(ON_HEAP, 9, 2, at_us=70_000, since_us=20_000, holder=100)
    return other(epoch, 3, "late").stuck(ON_HEAP, 9, 3, at_us=90_000, since_us=40_000, holder=100)


def test_a_deadlock_is_named(folder):
    path = save(folder, deadlocked().chunk())
    assert amounts("lock", path) == {"m+0x1": 80 * MS, "m+0x2": 70 * MS, "m+0x3": 50 * MS}
    assert amounts("lock-holder", path) == {"[still held]": 200 * MS}
    for command in ["info"], ["report", "--by", "lock"]:
        assert text_of(*command, path).startswith(
            "Deadlock: main (tid 100) -> m+0x4040 -> worker (tid 101) -> mutex at 0x7000 -> main")
        found = json.loads(xagent(*command, "--json", path).stdout)
        assert [[wait["thread"] for wait in cycle] for cycle in found["deadlocks"]] == [
            ["main", "worker"]]
        assert [wait["holder"] for wait in found["stuck"]] == ["worker", "main", "main"]
    assert "Deadlock: main (tid 100) -> worker (tid 101) -> main" in text_of("report", path)


def test_a_long_wait_that_ends_counts_once(folder):
    epoch = locks().stuck(GLOBAL, 1, at_us=60_000, since_us=10_000, holder=101)
    first = save(folder, epoch.end(ROTATED, 70_000).chunk(), name="a.xag")
    later = locks(1, 1).lock(WAITER, GLOBAL, 70_000, 1, at_us=80_000)
    other(later, 2, "gives up").stuck(GLOBAL, 2, at_us=75_000, since_us=20_000)
    second = save(folder, later.stuck(GLOBAL, at_us=76_000, since_us=0).end().chunk(), name="b.xag")
    assert amounts("lock", first) == {}
    assert amounts("lock", first, second) == {"m+0x1": 70 * MS}
    assert report("--by", "lock", first, second)["stuck"] == []


def test_a_thread_that_let_go_is_not_blamed(folder):
    epoch = other(deadlocked(), 2, "worker").lock(HOLDER, GLOBAL, 55_000, 9, 4, at_us=65_000)
    path = save(folder, epoch.chunk())
    assert report("--by", "lock", path)["deadlocks"] == []
    assert amounts("lock-holder", path) == {"m+0x4": 55 * MS, "[still held]": 145 * MS}


def contended(folder, name, waits):
    epoch = locks()
    for index in range(waits):
        epoch.lock(WAITER, GLOBAL, 1000, 9, 1, at_us=2000 * (index + 1))
        epoch.lock(HOLDER, GLOBAL, 1000, 9, 2, at_us=2000 * (index + 1))
    return save(folder, epoch.end().chunk(), name=name)


@pytest.mark.parametrize("event", ["lock", "lock-holder"])
@pytest.mark.parametrize("before, after, fails", [(500, 1000, True), (500, 530, False),
                                                  (4, 8, False), (0, 500, True), (500, 0, False),
                                                  (0, 0, False)])
def test_diff_fails_on_more_contention(folder, event, before, after, fails):
    paths = contended(folder, "a.xag", before), contended(folder, "b.xag", after)
    result = xagent("diff", "-e", event, "--fail-above", "5", *paths, status=3 if fails else 0)
    assert not re.search(r"\b(nan|inf)\b", result.stdout)


def test_pprof_has_contentions_and_delay(simple, folder):
    path = folder / "locks.pb.gz"
    xagent("convert", "--format", "pprof", "-o", path, simple)
    for column, total in [("contentions", "102"), ("delay", "11ms"),
                          ("holder_contentions", "101"), ("holder_delay", "11ms")]:
        assert f"of {total} total" in run_pprof("-top", f"-sample_index={column}", path).stdout
