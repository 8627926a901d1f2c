"""Heap profiles in the page and in the exports."""
import itertools
import json
import random
import re
from collections import Counter

import pytest

import browser
import viewers
import xag
from support import BUILD, ROOT, record, run, stage, xagent
from test_export_events import convert
from test_html import data_of, page_data

KIB, MIB = 1 << 10, 1 << 20
LIVE = {"m+0x20": 2 * MIB, "m+0x40": 2 * MIB}
PEAK = LIVE | {"m+0x30": 8 * MIB}
ALLOC = PEAK | {"m+0x50": 10 * KIB}
PROFILES = {"alloc": ALLOC, "live": LIVE, "peak": PEAK}


def play(scenario, *operands):
    return browser.run_script(ROOT / "tests/web/heap.mjs", scenario, *operands).stdout


def functions_of(source, *options):
    report = json.loads(xagent("report", "--json", *options, source).stdout)
    return sum((Counter({row["plain_name"]: row["self"]}) for row in report["rows"]), Counter())


@pytest.fixture
def story(folder):
    """In one second: a cache (0x20), a spike (0x30), a leak that one sample stands for (0x40), and
    four temporary blocks (0x50), of which two die young."""
    epoch = xag.heap(interval=512 * KIB).memory(0, 4 * MIB, MIB)
    epoch.block(1, 2 * MIB, 0x10, 0x20, at_us=100_000)
    epoch.block(2, 8 * MIB, 0x10, 0x30, at_us=300_000)
    epoch.block(3, KIB, 0x10, 0x40, at_us=400_000, weight=2 * MIB)
    epoch.memory(450_000, 16 * MIB, 13 * MIB).free(2, 600_000)
    for index, (size, life_us) in enumerate([(KIB, 9), (KIB, 5000), (4 * KIB, 9), (4 * KIB, 5000)]):
        at_us = 700_000 + 10_000 * index
        epoch.block(4 + index, size, 0x10, 0x50, at_us=at_us).free(4 + index, at_us + life_us)
    return xag.save(folder, epoch.memory(999_000, 8 * MIB, 5 * MIB).end().chunk())


@browser.each
def test_the_page_draws_memory_and_describes_blocks(story):
    play("story", convert(story, "a.html"))


@browser.each
def test_the_page_follows_a_drag_over_a_heap_that_was_freed(folder):
    epoch = xag.heap().memory(0, MIB, MIB).block(1, 8 * MIB, 1, at_us=100_000)
    epoch.thread(2, "other", tid=101, clock=0, period=0).block(2, MIB, 2, at_us=500_000)
    source = xag.save(folder, epoch.free(1, 990_000).free(2, 999_000).end().chunk())
    play("freed", convert(source, "a.html", "--event", "live"))
    drawn = re.sub("<title>.*?</title>", "", convert(source, "a.svg", "-e", "live").read_text())
    assert drawn.count("Nothing is live") == 1


def save_random_heap(folder, blocks, stacks, span_us, longest_us):
    """Sizes are so small that the page shows their sums to the byte. It is a later piece, so some
    blocks are older than it, and some are what is left of a mapping."""
    chance, events = random.Random(1), []
    for number in range(blocks):
        born = 50_000 + chance.randrange(span_us // 100) * 100
        events.append((born, 0, number))
        if number % 7:
            events.append((born + chance.randrange(longest_us // 100) * 100, 1, number))
    epoch, chunks = xag.heap(), []
    epoch.block(blocks + 1, 3, 0x10, 0x100, at_us=50_000, flags=xag.RESTATED, allocated_us=10)
    for index, (at_us, is_free, number) in enumerate(sorted(events)):
        if is_free:
            epoch.free(number + 1, at_us)
        else:
            flags = xag.REMAINDER if number % 10 == 0 else 0
            epoch.block(number + 1, 1 + number % 3, 0x10, 0x100 + number % stacks, at_us=at_us,
                        flags=flags, allocated_us=(at_us + 50_000) // 2)
        if index % 20_000 == 19_999:
            chunks.append(epoch.chunk())
            epoch.thread(clock=0, period=0, time_us=at_us)
    return xag.save(folder, *chunks, epoch.end().chunk())


def check_ranges(source, pages):
    """`pages` has the options of each."""
    ranges = json.loads(play("ranges", *pages))
    assert len(ranges) == 2 * len(pages)
    for shown in ranges:
        expected = functions_of(source, "--event=live", "--time", shown["time"],
                                *pages[shown["path"]])
        weights = {name: int(text.split()[0].replace(",", ""))
                   for name, text in shown["weights"].items()}
        assert weights and weights == {name: expected[name] for name in weights}, shown["time"]
        assert len(weights) >= min(len(expected), 10)


def test_a_range_of_the_page_is_what_report_shows_as_live(folder):
    source = save_random_heap(folder, 2000, 8, 300_000, 100_000)
    check_ranges(source, {str(convert(source, "bytes.html", "--event=live")): []})


@pytest.mark.soak
def test_a_range_is_right_in_a_page_of_blocks_or_of_a_part_of_the_run(folder):
    source = save_random_heap(folder, 2000, 8, 300_000, 100_000)
    check_ranges(source, {
        str(convert(source, "blocks.html", "--event=live", "--count")): ["--count"],
        str(convert(source, "part.html", "--event=live", "--time=0.1..0.2")): []})


@pytest.mark.soak
def test_the_page_keeps_its_limits_and_stays_right_with_millions_of_blocks(folder):
    source, page = save_random_heap(folder, 2_000_000, 2000, 1_000_000, 900_000), folder / "a.html"
    run([BUILD / "xagent", "convert", "--event=live", "--count", "-o", page, source], timeout=400)
    profiles = page_data(page)["profiles"]
    assert sum(len(profile["cellNodes"]) for profile in profiles) <= 1_000_000
    assert not any("rare callers" in note["text"] for each in profiles for note in each["notes"])
    check_ranges(source, {str(page): ["--count"]})


def test_pprof_has_the_sample_types_of_go(story):
    path = convert(story, "a.pb.gz")
    raw = viewers.run_pprof("-raw", path).stdout
    assert f"PeriodType: space bytes\nPeriod: {512 * KIB}\n" in raw
    assert ("\nalloc_objects/count alloc_space/bytes[dflt] inuse_objects/count inuse_space/bytes "
            "peak_objects/count peak_space/bytes\n") in raw
    for prefix, expected in (("alloc", ALLOC), ("inuse", LIVE), ("peak", PEAK)):
        assert +viewers.pprof(f"-sample_index={prefix}_space", path, unit="B").own == expected
    assert +viewers.pprof("-inuse_objects", path, unit="count").own == {"m+0x20": 1, "m+0x40": 2048}
    assert +viewers.pprof("-tagfocus=bytes=1kb", path, unit="B").own == {"m+0x40": 2 * MIB}


def test_pprof_of_counted_blocks_has_only_their_numbers(story):
    path = convert(story, "a.pb.gz", "--count")
    assert "\nalloc_objects/count[dflt] inuse_objects/count peak_objects/count\n" in \
        viewers.run_pprof("-raw", path).stdout
    assert viewers.pprof(path, unit="count").total == 2054


def innermost(recording):
    weights = Counter()
    for frames, weight in recording.stacks:
        weights[frames[-1]] += weight
    return +weights


def test_the_heap_shares_a_file_with_cpu_for_a_real_program(folder):
    recording = record(folder, [stage() / "workloads/heap"], settings={"event": "cpu,alloc"})
    source = recording.path
    pprof, callgrind, page = (convert(source, f"a.{end}") for end in ("pb.gz", "callgrind", "html"))
    types = {"cpu": "cpu", "alloc": "alloc_space", "live": "inuse_space", "peak": "peak_space"}
    for index, (event, name) in enumerate(types.items()):
        # A table charges stdio's buffer to the program's own function, and an export does not.
        expected = functions_of(source) if event == "cpu" else innermost(recording.of(event))
        unit = "ns" if event == "cpu" else "B"
        assert +viewers.pprof(f"-sample_index={name}", pprof, unit=unit).own == expected
        total = viewers.callgrind(callgrind, f"--show={event}", f"--sort={event}").total
        data = data_of(page, index)
        lifetimes = data.get("lives", {}).get("lifetimes", [0] * len(data["cellWeights"]))
        kept = sum(weight for weight, life in zip(data["cellWeights"], lifetimes) if life == 0)
        assert total == kept == sum(expected.values())


@pytest.mark.parametrize("event", PROFILES)
def test_formats_for_one_profile_are_in_bytes(story, event):
    expected, option = PROFILES[event], f"--event={event}"
    folded = convert(story, "a.folded", option).read_text()
    assert {name: int(size) for name, size in re.findall(r";([^;]*) (\d+)\n", folded)} == expected
    profile, = json.loads(convert(story, "a.speedscope", option).read_text())["profiles"]
    assert (profile["unit"], sum(profile["weights"])) == ("bytes", sum(expected.values()))
    assert re.search(r"m\+0x40\s+2\.00 MiB, ", convert(story, "a.svg", option).read_text())


def test_the_firefox_profiler_shows_bytes(story):
    path = convert(story, "a.json", "--event=peak")
    assert +viewers.firefox(path, "--strategy=native-allocations")[1].own == PEAK


def test_the_firefox_profiler_draws_the_live_heap(story):
    with viewers.firefox_profiler(convert(story, "a.json")) as query:
        counter, = query("counter", "list")["counters"]
    assert (counter["label"], counter["processName"]) == ("Memory", "app (main)")
    levels = [level // MIB for level, _ in itertools.groupby(counter["graph"])]
    assert levels[:4] == [2, 10, 12, 4]


def heap_levels(file):
    counter, = file["counters"]
    rows = counter["sample_groups"][0]["samples"]["data"]
    return list(zip((row[0] for row in rows), itertools.accumulate(row[1] for row in rows)))


def test_firefox_s_memory_track_starts_with_what_was_live_before_the_range(story):
    file = json.loads(convert(story, "a.json", "--time=0.35..0.65").read_text())
    assert heap_levels(file)[:4] == [(350, 0), (350, 10 * MIB), (400, 12 * MIB), (600, 4 * MIB)]


@pytest.mark.parametrize("tid", [100, 101], ids=["main", "worker"])
def test_firefox_s_memory_track_stands_beside_cpu_samples(folder, tid):
    epoch = xag.Epoch().event(1, "alloc", clock=0).module().thread(tid=tid).sample(0x10)
    epoch.thread(tid=tid, clock=0, period=0, event=1).block(1, MIB, 0x10, at_us=2000)
    file = json.loads(convert(xag.save(folder, epoch.end().chunk()), "a.json").read_text())
    assert (2, MIB) in heap_levels(file) and file["meta"]["interval"] == 1
    assert [t["tid"] for t in file["threads"] if t["name"] == "GeckoMain"] == [100]


def test_a_comparison_of_heaps_is_drawn_in_bytes(story):
    epoch = xag.heap().block(1, 6 * MIB, 0x10, 0x20, at_us=10)
    after = xag.save(story.parent, epoch.end().chunk(), name="after.xag")
    for name in ("diff.svg", "diff.html"):
        xagent("diff", "--event=live", "-o", story.with_name(name), story, after)
    assert "4.00 MiB → 6.00 MiB" in story.with_name("diff.svg").read_text()
    assert "4.00 MiB → 6.00 MiB" in data_of(story.with_name("diff.html"))["subtitle"]
