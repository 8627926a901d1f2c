"""Exports of a recording that holds several profiles."""
import json
import re

import pytest

import browser
import viewers
from support import BUILD, perf_is_allowed, record, run, stage, xagent
from symbolizing import build, build_id, function
from test_html import data_of, page_data, play, save_crowded, self_weights
from xag import OFF_CPU, PERIOD, Epoch, save

CPU = {"m+0x20": 500 * PERIOD, "m+0x30": 499 * PERIOD}
FAULTS = {"m+0x40": 1000, "m+0x50": 1000, "m+0x60": 1000}


@pytest.fixture
def both(folder):
    """For a second, main computes and faults, and changes functions half way. A loader faults."""
    epoch = Epoch().event(1, "page-faults").module().thread().note("the clock was slow")
    epoch.sample(0x10, 0x20, times=500).sample(0x10, 0x30, times=499)
    epoch.thread(period=20, event=1).sample(0x10, 0x40, step_us=10_000, times=50)
    epoch.sample(0x10, 0x50, step_us=9_980, times=50)
    epoch.thread(2, "loader", tid=101, period=20, event=1).sample(0x60, times=50)
    return save(folder, epoch.end().chunk())


def convert(source, name, *options):
    target = source.with_name(name)
    xagent("convert", "-o", target, *options, source)
    return target


@browser.each
def test_the_page_keeps_threads_range_and_search_across_profiles(both):
    play("profiles", convert(both, "all.html"), convert(both, "chosen.html", "--event=page-faults"),
         convert(both, "filtered.html", "--thread=loader"))


def test_pprof_has_a_sample_type_for_each_profile_and_opens_on_the_first(both):
    path = convert(both, "a.pb.gz")
    raw = viewers.run_pprof("-raw", path).stdout
    assert ("cpu_samples/count cpu/nanoseconds[dflt] page_faults_samples/count page_faults/count"
            in raw)
    assert raw.count("the clock was slow") == 1
    assert +viewers.pprof(path).own == CPU
    assert +viewers.pprof("-sample_index=page_faults", path, unit="count").own == FAULTS
    assert viewers.pprof("-sample_index=page_faults_samples", path, unit="count").total == 150


def test_wall_alone_keeps_its_names_whatever_else_it_can_be_shown_as(folder):
    epoch = Epoch(event="wall").module().thread().sample(0x10).sample(0x20, state=OFF_CPU)
    source = save(folder, epoch.end().chunk())
    raw = viewers.run_pprof("-raw", convert(source, "a.pb.gz")).stdout
    assert re.search(r"\nsamples/count wall/nanoseconds(\[dflt\]|\n)", raw)
    assert re.search(r"\nevents: Nanoseconds\b", convert(source, "a.callgrind").read_text())


def test_callgrind_has_an_event_for_each_profile(both):
    path = convert(both, "a.callgrind")
    for event, expected in (("cpu", CPU), ("page_faults", FAULTS)):
        shown = viewers.callgrind(path, f"--show={event}", f"--sort={event}")
        assert (shown.total, +shown.own) == (sum(expected.values()), expected)


def test_the_viewers_show_the_totals_of_report_for_a_real_program(folder):
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")
    path = record(folder, [stage() / "programs/faults"], settings={"event": "cpu,page-faults"}).path
    pprof, callgrind, page = (convert(path, name) for name in ("a.pb.gz", "a.callgrind", "a.html"))
    for index, (event, unit) in enumerate((("cpu", "ns"), ("page-faults", "count"))):
        total = json.loads(xagent("report", "--json", "--event", event, path).stdout)["total"]
        name = event.replace("-", "_")
        assert total > 0
        assert viewers.pprof(f"-sample_index={name}", pprof, unit=unit).total == total
        assert viewers.callgrind(callgrind, f"--show={name}", f"--sort={name}").total == total
        assert sum(data_of(page, index)["cellWeights"]) == total


def test_event_leaves_the_other_profiles_out_of_pprof_and_callgrind(both):
    raw = viewers.run_pprof("-raw", convert(both, "a.pb.gz", "--event=page-faults")).stdout
    assert "\nsamples/count page_faults/count\n" in raw and "m+0x20" not in raw
    assert +viewers.callgrind(convert(both, "a.callgrind", "--event=page-faults")).own == FAULTS


@pytest.mark.parametrize("name", ["folded", "firefox", "speedscope", "svg"])
@pytest.mark.parametrize("options, written, other, shown", [
    ([], "cpu", "page-faults", "m+0x20"),
    (["--event=page-faults"], "page-faults", "cpu", "m+0x40")])
def test_a_format_for_one_profile_names_the_others(both, name, options, written, other, shown):
    result = xagent("convert", "--format", name, *options, both)
    assert re.search(f"wrote the {written} profile.*--event.*: {other}\n", result.stderr)
    assert {"m+0x20", "m+0x40"} & set(re.findall(r"m\+0x\w+", result.stdout)) == {shown}


def test_profiles_share_names_and_source_and_keep_namesakes_apart(folder):
    sources = [folder / "a.c", folder / "b.c"]
    sources[0].write_text("static int step(void) { return 1; } /* one */\n"
                          "int main(void) { return step(); } /* outer */\n")
    sources[1].write_text("static int step(void) { return 2; } /* two */\n"
                          "int other(void) { return step(); }\n")
    program = build(folder, "-g", "-O0", sources=sources)
    first, second = sorted(int(line.split()[0], 16)
                           for line in run(["nm", program]).stdout.splitlines()
                           if line.endswith(" step"))
    main = function(program, "main").start
    epoch = Epoch().event(1, "page-faults").module(2, program, bytes.fromhex(build_id(program)))
    epoch.thread().sample(main, first).thread(event=1).sample(main, second)
    data = page_data(convert(save(folder, epoch.end().chunk()), "a.html"))
    assert [(each["name"], each["qualifier"]) for each in data["functions"]] == \
        [("all", None), ("main", None), ("step", "a.c:1"), ("step", "b.c:1")]
    assert [str(data).count(f"/* {word} */") for word in ("outer", "one", "two")] == [1, 1, 1]


def test_processes_that_measured_different_events_are_all_exported(folder):
    parent = Epoch().module().thread().sample(0x10).end()
    child = Epoch(2, pid=101, event="page-faults").module().thread(period=5).sample(0x20).end()
    source = save(folder, parent.chunk(), child.chunk())
    assert "left out" not in xagent("convert", "-o", folder / "a.html", source).stderr
    assert [self_weights(data_of(folder / "a.html", index)) for index in (0, 1)] == \
        [{"m+0x10": PERIOD}, {"m+0x20": 5}]


def test_a_pipe_gives_every_profile_and_each_warning_once(both):
    both.write_bytes(both.read_bytes() + both.read_bytes()[:20])
    page = both.with_name("a.html")
    result = run(["sh", "-c", 'cat "$1" | "$2" convert --ignore nothing -o "$3" -', "sh", both,
                  BUILD / "xagent", page])
    for words in ("torn frame", "/gone/m", "the clock was slow", "matches no function"):
        assert result.stderr.count(words) == 1, result.stderr
    for index, expected in enumerate((CPU, FAULTS)):
        data = data_of(page, index)
        assert self_weights(data) == expected
        assert any("/gone/m" in note["text"] for note in data["notes"])


def test_a_warning_about_one_profile_names_it(both):
    result = xagent("convert", "-o", both.with_name("a.pb.gz"), "--thread=loader", both)
    assert re.search(r"warning: cpu: No samples pass the filters", result.stderr)


@pytest.mark.soak
@browser.each
def test_a_range_outlasts_a_profile_whose_slices_had_to_widen(folder):
    epoch = Epoch().event(1, "page-faults").module().thread(event=1).sample(0x20, times=1990)
    source, page = save_crowded(folder, epoch.thread(), 1990), folder / "long.html"
    run([BUILD / "xagent", "convert", "--event=page-faults", "-o", page, source])
    profiles = page_data(page)["profiles"]
    assert [profile["sliceNs"] for profile in profiles] == [2 * PERIOD, PERIOD]
    assert sum(len(profile["cellNodes"]) for profile in profiles) <= 2_000_000
    play("widths", page)
