"""alloc, live and peak, on recordings whose every block is known."""
import json
import math
import random
import re

import pytest

import xag
from support import ROOT, run, xagent
from xag import EXEC, MAPPING, REMAINDER, RESTATED, ROTATED, START_NS, heap, save


def report(event, *arguments):
    return json.loads(xagent("report", "--json", "--event", event, *arguments).stdout)


def amounts(event, *arguments):
    """Self weight by the address of the leaf."""
    rows = report(event, *arguments)["rows"]
    return {int(row["name"].split("+")[1], 16): row["self"] for row in rows if row["self"]}


@pytest.fixture
def simple(folder):
    epoch = heap().block(1, 100, 9, 1, at_us=1000).block(2, 5000, 9, 2, at_us=2000).free(2, 2500)
    epoch.block(3, 30, 9, 3, at_us=4000).block(4, 30, 9, 3, at_us=5000).free(3, 9000)
    return save(folder, epoch.memory(9500, 8000, 7100).end(at_us=10_000).chunk())


def test_one_event_shows_as_three(simple):
    assert amounts("alloc", simple) == {1: 100, 2: 5000, 3: 60}
    assert amounts("live", simple) == {1: 100, 3: 30}
    assert amounts("peak", simple) == {1: 100, 2: 5000}
    assert amounts("alloc", simple, "--count") == {1: 1, 2: 1, 3: 2}
    info = json.loads(xagent("info", "--json", simple).stdout)
    assert (info["events"], info["unit"]) == (["alloc", "live", "peak"], "bytes")
    assert info["heap"] == {"live_bytes": 130, "peak_bytes": 5100, "peak_ns": 2_000_000,
                            "resident_bytes": 8000, "unexplained_share": 0.25, "interval": 0,
                            "largest_interval": 0, "interval_adapts": False, "exact": True}


def test_a_time_range(simple):
    assert amounts("live", simple, "--time", "1.5ms..6ms") == {3: 60}
    assert amounts("live", simple, "--time", "..2.2ms") == {1: 100, 2: 5000}
    assert amounts("peak", simple, "--time", "3ms..") == {1: 100, 3: 60}
    assert amounts("peak", simple, "--time", "2.1ms..2.2ms") == {1: 100, 2: 5000}


@pytest.mark.parametrize("view", [[], ["--tree"], ["--callers"], ["--by", "thread"]])
def test_the_text_speaks_of_the_heap_alone(simple, view):
    text = xagent("report", simple, *view, env={"COLUMNS": "100"}).stdout
    assert "Live 130 B, peak 4.98 KiB at 2.00 ms; resident up to 7.81 KiB, 25% unexplained" in text
    assert "exact" in text and "Block Young" in text
    assert max(map(len, text.splitlines())) <= 100
    for shown in text, xagent("info", simple).stdout:
        assert not any(word in shown for word in (" clock", "Hz", "-F", "unsampled", "Rate"))


def test_margins_sizes_and_young_blocks(folder):
    epoch = heap(interval=1000)
    for number in range(1, 101):
        epoch.block(number, 64, 9, 1, at_us=number * 10_000, weight=1032)
        epoch.free(number, number * 10_000 + (999 if number <= 25 else 1000))
    path = save(folder, epoch.end().chunk())
    result = report("alloc", path, "--callers")
    margin = round(1.96 * math.sqrt(100 * 1032 * (1032 - 64)))
    row = result["rows"][0]
    assert (result["margin"], row["self_margin"], row["self_block_size"]) == (margin, margin, 64)
    assert row["young_share"] == pytest.approx(0.25)
    assert [node["total_margin"] for node in result["callers"]] == [margin, margin]
    assert abs(report("alloc", path, "--count")["total"] - 100 * 1032 / 64) < 1
    assert "19%      64 B   25%" in xagent("report", path).stdout
    assert "every sampled block was freed" in xagent("report", "-e", "live", path).stdout


def test_rounding_blocks_favours_no_side(folder):
    epoch = heap(interval=1000)
    for number in range(1, 1001):
        epoch.block(number, 1000, number, at_us=number, weight=1300)
    total = report("live", save(folder, epoch.chunk()), "--count")["total"]
    assert total == pytest.approx(1300, rel=0.01)


def test_random_processes_agree_with_a_replay(folder):
    generator = random.Random(1)
    epochs = [heap(image, pid=image, start_ns=START_NS) for image in (1, 2, 3)]
    live, peak = {}, {}
    for time_us in range(1, 6000):
        if live and generator.random() < (0.4 if time_us < 3000 else 0.55):
            number = generator.choice(list(live))
            epochs[live.pop(number)[0]].free(number, time_us)
        else:
            live[time_us] = (generator.randrange(3), generator.randrange(1, 9),
                             generator.randrange(1, 999))
            process, leaf, size = live[time_us]
            epochs[process].block(time_us, size, leaf, at_us=time_us)
        if sum(block[2] for block in live.values()) > sum(block[2] for block in peak.values()):
            peak = dict(live)
    path = save(folder, *(epoch.end(at_us=6000).chunk() for epoch in epochs))
    for event, blocks in ("live", live), ("peak", peak):
        expected = {}
        for _, leaf, size in blocks.values():
            expected[leaf] = expected.get(leaf, 0) + size
        assert amounts(event, path) == expected


def test_the_peak_is_exact_among_more_changes_than_are_kept(folder):
    epoch, chunks = heap().block(1, 8, 1, at_us=0).free(1, 0), []
    pair = bytes([0xb0]) + xag.encode(1, 16, 8, 2, 1, 8) + xag.record(20, 1, 0)
    epoch.add(pair * 150_000)
    chunks.append(epoch.chunk())
    epoch.thread(period=0, time_us=150_000).block(2, 9, 2, at_us=150_001).free(2, 150_001)
    chunks.append(epoch.add(pair * 200_000).end().chunk())
    assert amounts("peak", save(folder, *chunks)) == {2: 9}


def test_what_ended_processes_contribute(folder):
    shell = heap(1, pid=1).block(1, 700, 1, at_us=10).end(EXEC, 20)
    first = heap(2, pid=2).block(1, 500, 2, at_us=30).end(at_us=40)
    killed = heap(3, pid=3).block(1, 400, 3, at_us=50)
    last = heap(4, pid=4).block(1, 450, 4, at_us=60).end(at_us=70)
    path = save(folder, *(epoch.chunk() for epoch in (shell, first, killed, last)))
    assert amounts("live", path) == {2: 500, 3: 400, 4: 450}
    assert amounts("live", path, "--time", "..15us") == {1: 700}
    assert amounts("peak", path) == {1: 700}
    assert amounts("peak", path, "--process", "3", "--process", "4") == {4: 450}
    assert "Live is above the peak" in xagent("report", "-e", "live", path).stdout


def test_a_failed_exec_frees_nothing(folder):
    epoch = heap().block(1, 700, 1, at_us=10).end(EXEC, 20)
    assert amounts("live", save(folder, epoch.chunk(), epoch.end(at_us=30).chunk())) == {1: 700}


def test_pieces_alone_together_and_in_any_order(folder):
    one = heap().block(1, 100, 1, at_us=10).block(2, 200, 2, at_us=20).end(ROTATED, 30)
    two = heap(1, 1).block(2, 200, 2, at_us=40, flags=RESTATED, allocated_us=20)
    two.block(1, 100, 1, at_us=40, flags=RESTATED, allocated_us=10).live_set(40, 2, 2)
    two.free(2, 50).end(ROTATED, 60)
    three = heap(1, 2).block(3, 50, 3, at_us=65)
    three.block(1, 100, 1, at_us=70, flags=RESTATED, allocated_us=10)
    three.block(3, 50, 3, at_us=70, flags=RESTATED, allocated_us=65)
    three.live_set(70, 3, 2).end(at_us=80)
    one, two, three = (save(folder, epoch.chunk(), name=f"{number}.xag")
                       for number, epoch in enumerate((one, two, three)))
    for pieces in [three], [one, two, three], [three, one, two], [one, three]:
        assert amounts("live", *pieces) == {1: 100, 3: 50}
    assert amounts("alloc", two, three, one) == {1: 100, 2: 200, 3: 50}
    assert amounts("alloc", three) == {3: 50}
    assert amounts("peak", two) == amounts("peak", one, two, three) == {1: 100, 2: 200}
    assert amounts("live", three, "--time", "30us..") == {3: 50}


def test_what_is_left_of_a_mapping(folder):
    epoch = heap().block(1, 8192, 1, at_us=10, flags=MAPPING).free(1, 20)
    epoch.block(2, 4096, 1, at_us=20, flags=MAPPING | REMAINDER, allocated_us=10)
    path = save(folder, epoch.end(at_us=30).chunk())
    for event, size in ("alloc", 8192), ("live", 4096), ("peak", 8192):
        folded = xagent("convert", "--format", "folded", "-e", event, "-o", "-", path).stdout
        assert folded == f"app;m+0x1;[mmap] {size}\n"
    assert report("live", path, "--time", "..15us")["total"] == 8192


@pytest.mark.parametrize("spoil", [lambda frame: b"", lambda frame: frame[:-6] + b"spoilt"])
def test_a_lost_free_is_no_silent_leak(folder, spoil):
    epoch = heap()
    chunks = [epoch.block(1, 2048, 1, at_us=10).chunk(), spoil(epoch.free(1, 20).chunk()),
              epoch.thread(period=0).block(2, 64, 2, at_us=30).chunk()]
    notes = " ".join(report("live", save(folder, *chunks))["notes"])
    assert "2.00 KiB of the live heap may have been freed" in notes
    epoch.thread(period=0).block(2, 64, 2, at_us=40, flags=RESTATED, allocated_us=30)
    restated = report("live", save(folder, *chunks, epoch.live_set(40, 2, 1).chunk()))
    assert restated["total"] == 64 and "may have been freed" not in " ".join(restated["notes"])


def test_unexplained_memory_is_a_warning_only_when_large(folder):
    for resident, warns in (4 << 20, False), (400 << 20, True):
        path = save(folder, heap().memory(10, resident, resident).end(at_us=20).chunk())
        notes = " ".join(report("alloc", path)["notes"])
        assert "allocator of its own" in notes
        assert ("does not explain 100%" in notes) == warns


def test_operator_new_is_dropped_and_packed_names_stay(folder):
    source = folder / "new.c"
    source.write_text("void _Znwm(void) {} void _Znam(void) {} void caller(void) {}")
    library = folder / "libnew.so"
    run(["cc", "-shared", "-fPIC", "-Wl,--build-id=0x0102030405060708", "-o", library, source])
    at = {line.split()[-1]: int(line.split()[0], 16)
          for line in run(["nm", "--defined-only", library]).stdout.splitlines()}
    epoch = xag.Epoch(event="alloc").module(2, library, bytes(range(1, 9))).thread(period=0)
    epoch.block(1, 10, at["caller"], at["_Znam"], at["_Znwm"], at_us=1, flags=RESTATED)
    path = save(folder, epoch.block(2, 20, at["caller"], at_us=2).end().chunk())
    xagent("pack", path)
    library.unlink()
    assert [(row["name"], row["self"]) for row in report("live", path)["rows"]] == [("caller", 30)]


def sampled(folder, name, seed, counts, large=0):
    """A run in which each leaf keeps that many blocks of 100 bytes, and leaf 9 one large block."""
    generator, epoch, number = random.Random(seed), heap(interval=1000), 1
    chance = 1 - math.exp(-100 / 1000)
    epoch.block(1, large or 10**5, 9, at_us=1)
    if not large:
        epoch.free(1, 1)
    for leaf, count in counts.items():
        for _ in range(count):
            if generator.random() < chance:
                number += 1
                epoch.block(number, 100, leaf, at_us=number, weight=round(100 / chance))
    return save(folder, epoch.end().chunk(), name=name)


def test_diff_tells_growth_from_sampling(folder):
    counts = {1: 10_000, 2: 3000, 3: 20}
    before = sampled(folder, "before.xag", 1, counts)
    for seed, changes, large, status in (2, {}, 0, 0), (3, {2: 6000}, 0, 3), (4, {}, 10**5, 3):
        after = sampled(folder, "after.xag", seed, counts | changes, large)
        xagent("diff", "-e", "live", "--fail-above", "5", before, after, status=status)


def test_diff_takes_an_empty_heap(folder):
    clean = sampled(folder, "clean.xag", 1, {})
    leaky = sampled(folder, "leaky.xag", 1, {1: 1000})
    for before, after, status in (clean, clean, 0), (clean, leaky, 3), (leaky, clean, 0):
        result = xagent("diff", "-e", "live", "--fail-above", "5", before, after, status=status)
        assert not re.search(r"\b(nan|inf)\b", result.stdout + result.stderr)
        json.loads(xagent("diff", "-e", "live", "--json", before, after).stdout)
        for name in "diff.svg", "diff.html":
            xagent("diff", "-e", "live", "-o", folder / name, before, after)


@pytest.mark.parametrize("event", ["alloc", "live", "peak"])
def test_a_kept_heap_recording_opens_whole(event):
    kept = ROOT / "tests/recordings"
    text = xagent("convert", "-f", "folded", "--event", event, kept / "heap.xag").stdout
    expected = (kept / f"heap.{event}.folded").read_text()
    assert sorted(text.splitlines()) == sorted(expected.splitlines())
