"""Recordings with several events, whose every sample is known: --event, --count and damage."""
import json
import re

import pytest

import xag
from support import BUILD, ROOT, run, xagent
from xag import OFF_CPU, PERIOD, UNSAMPLED, Epoch, save, started

FAULTS = dict(event=1, period=10)


def both(image=1, **facts):
    """5 samples of cpu and half a period unsampled; 3 of page-faults. Stacks are shared."""
    epoch = Epoch(image, **facts).event(1, "page-faults").module()
    epoch.thread(clock=3).sample(0x10, 0x20, times=5).sample(state=UNSAMPLED, weight=PERIOD // 2)
    epoch.counters(0, lost=2)
    epoch.thread(**FAULTS).sample(0x10, 0x20).sample(0x10, 0x30, times=2)
    return epoch.counters(11 * PERIOD // 2, 8000, throttles=4)


def info(*arguments):
    return json.loads(xagent("info", "--json", *arguments).stdout)


def values(*arguments):
    lines = xagent("convert", "-f", "folded", *arguments).stdout.splitlines()
    return {line.split(";")[-1].split()[0]: int(line.split()[-1]) for line in lines}


@pytest.fixture
def path(folder):
    return save(folder, both().end().chunk())


def test_each_event_is_a_profile_of_its_own(path):
    assert values(path) == {"m+0x20": 5 * PERIOD, "[unsampled]": PERIOD // 2}
    assert values("--event=page-faults", path) == {"m+0x20": 10, "m+0x30": 20}
    shared = dict(format_version=2, events=["cpu", "page-faults"], cpu_ns=11 * PERIOD // 2,
                  handler_ns=8000, threads=1)
    cpu = dict(shared, event="cpu", unit="nanoseconds", clock="hrtimer", requested_hz=1000,
               period=PERIOD, samples=5, lost_samples=2, throttles=0)
    faults = dict(shared, event="page-faults", unit="events", clock="perf", requested_hz=0,
                  period=10, samples=3, lost_samples=0, throttles=4)
    assert cpu.items() <= info(path).items()
    assert faults.items() <= info("--event=page-faults", path).items()


def test_headings_name_the_other_events(path):
    assert "Also recorded: page-faults." in xagent("report", path).stdout
    assert "Also recorded: cpu." in xagent("report", "--event=page-faults", path).stdout
    assert "Also recorded: page-faults." in xagent("diff", path, path).stdout
    text = xagent("info", path).stdout
    assert "cpu: 5.50 ms in 5 samples" in text and "page-faults: 30 in 3 samples" in text
    assert "1.00 us a sample" in text


def test_an_event_is_chosen_by_any_of_its_names(path):
    for name in ("faults", "PAGE_FAULTS", "page-faults:u"):
        assert info("--event", name, path)["event"] == "page-faults"
    assert info("--event=task-clock", path)["event"] == "cpu"
    for command in ("report", "pack"):
        assert "cpu, page-faults" in xagent(command, "--event=wall", path, status=1).stderr


def test_the_heading_admits_a_period_that_was_not_kept(folder):
    epoch = Epoch(event="page-faults", hz=0).module().thread(period=10)
    path = save(folder, epoch.sample(1).sample(1, weight=70).end().chunk())
    assert "One sample in 40 page-faults (asked for one in 10)" in xagent("report", path).stdout


def test_count_weighs_every_sample_as_one(path, folder):
    assert values("--count", path) == {"m+0x20": 5}
    assert values("--count", "--event=faults", path) == {"m+0x20": 1, "m+0x30": 2}
    assert "\nOne sample in 10 page-faults\n" in \
        xagent("report", "--count", "--event=faults", path).stdout
    sleep = started(event="wall").sample(1, state=OFF_CPU, weight=9 * PERIOD, step_us=9000)
    wall = save(folder, sleep.sample(2).chunk(), name="wall.xag")
    counted = info("--count", "--time=1ms..2ms", wall)
    assert (counted["unit"], counted["total"], counted["achieved_hz"]) == ("count", 1, 200)


def test_a_thread_without_the_event_raises_no_alarm(folder):
    epoch = both().thread(2, "idle", tid=101).sample(1).end()
    assert "had the clock" not in xagent("report", "--event=faults",
                                         save(folder, epoch.chunk())).stdout


def test_versions_and_orders_of_events_merge(path, folder):
    old = save(folder, started(2).sample(0x10, 0x20).end().chunk(), name="old.xag")
    swapped = Epoch(3, event="page-faults").event(5, "cpu").module()
    swapped.thread(period=10).sample(0x10, 0x20).thread(event=5).sample(0x10, 0x20).end()
    other = save(folder, swapped.chunk(), name="other.xag")
    assert values(old, path, other)["m+0x20"] == 7 * PERIOD
    assert values("--event=faults", old, path, other)["m+0x20"] == 20
    assert info(other, path)["events"] == ["page-faults", "cpu"]
    assert info(other, old)["event"] == "cpu", "the first that both have"
    export = xagent("convert", "-o", folder / "all.pb.gz", other, old).stderr
    assert "page-faults profile leaves out" in export and "old.xag" in export
    assert json.loads(xagent("diff", "--json", path, other).stdout)["event"] == "cpu"


def test_samples_of_a_lost_event_go_to_no_other(folder):
    headless = both(2)
    headless.chunk()
    headless.thread().sample(0x40).thread(**FAULTS).sample(0x40)
    old = started(3)
    old.chunk()
    path = save(folder, both().thread(event=2).sample(0x40).chunk(), headless.chunk(),
                old.thread().sample(0x40).chunk())
    for event, total in (("cpu", 11 * PERIOD // 2), ("page-faults", 30)):
        result = xagent("info", "--json", "--event", event, path)
        assert json.loads(result.stdout)["total"] == total
        assert "the event of 4 samples is lost" in result.stderr


@pytest.mark.parametrize("bad", [xag.record(9, 0, "wall"), xag.record(9, 16, "wall"),
                                 xag.record(3, 1, 100, "main", 1, 1, 0, 16)])
def test_an_event_id_past_the_limit_is_damage(folder, bad):
    figures = info(save(folder, both().add(bad).chunk()))
    assert (figures["lost_chunks"], figures["samples"]) == (1, 5)
    assert figures["events"] == ["cpu", "page-faults"]


@pytest.mark.parametrize("event, name", [("cpu", "version-2.folded"),
                                         ("page-faults", "version-2.page-faults.folded")])
def test_a_recording_of_format_version_2_opens_whole(event, name):
    kept = ROOT / "tests/recordings"
    text = xagent("convert", "-f", "folded", "--event", event, kept / "version-2.xag").stdout
    assert sorted(text.splitlines()) == sorted((kept / name).read_text().splitlines())
    old, new = info(kept / "version-1.xag"), info(kept / "version-2.xag")
    assert (new["format_version"], new["damaged_bytes"], new["lost_chunks"]) == (2, 0, 0)
    merged = info(kept / "version-1.xag", kept / "version-2.xag")
    assert merged["total"] == old["total"] + new["total"]


def test_record_closes_with_the_samples_of_every_event(folder):
    path = folder / "sleep.xag"
    closing = run([BUILD / "xagent", "record", "-o", path, "-e", "cpu,wall", "sleep", "0.1"]).stderr
    counts = re.search(r"(\d+) samples? of cpu and (\d+) of wall in", closing).groups()
    assert list(map(int, counts)) == [info("--event", event, path)["samples"]
                                      for event in ("cpu", "wall")]
