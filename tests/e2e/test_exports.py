"""Each export is loaded in its real viewer, whose figures must be those of `xagent report`."""
import gzip
import json
import re
from collections import Counter

import pytest

import pythons
import viewers
from support import record, stage, xagent
from symbolizing import build_id
from viewers import Figures
from xag import OFF_CPU, PERIOD, START_NS, UNSAMPLED, Epoch, save, started

SCRIPT = "</script><img src=x>"
HOSTILE = SCRIPT.encode() + b"\"'; \n\xff (in x) (7)"
FOLDED = (b"app;main;walk;walk;leaf 30\napp;main;walk 20\nwalk;app;0x10 7\n"
          b"app;" + SCRIPT.encode() + b";f (a.js:1);(3) \"q\" \xff\\ 5\n")


def report(path, qualified=False):
    table = json.loads(xagent("report", "--json", path).stdout)
    figures = Figures(table["total"], Counter(), Counter())
    for row in table["rows"]:
        name = row["plain_name"]
        name += f" ({row['qualifier']})" if qualified and "qualifier" in row else ""
        figures.own[name] += row["self"]
        figures.inclusive[name] += row["total"]
    return figures


def export(path, suffix):
    target = path.with_suffix(suffix)
    xagent("convert", "-o", target, path)
    return target


def real(folder):
    """Two programs: one with three threads, and one that is nearly all inlined code."""
    workloads = stage() / "workloads"
    return record(folder, ["sh", "-c", f"{workloads}/shares 0.1; {workloads}/inlined"]).path


def python(folder):
    """Python that calls C, with functions of one name in two files."""
    code = "import re, zlib\n" \
           "for n in range(9): zlib.compress(bytes(n << 18)); re.compile('.' * n * 300)"
    return record(folder, [pythons.SYSTEM, "-c", code]).path


def hostile(folder):
    """Hostile names everywhere, recursion, uneven weights and every kind of mark."""
    epoch = Epoch(name=HOSTILE).module(path=b"/gone/" + HOSTILE.replace(b"/", b""))
    epoch.thread(1, HOSTILE).labels(1, key=HOSTILE).sample(1, 2, 1, 2, 3, times=5)
    epoch.sample(1, 2, weight=3 * PERIOD + 7).sample(1, state=UNSAMPLED, weight=PERIOD // 3)
    epoch.thread(2, "other", tid=101).sample(4, (0, 0x7000, True), root=1, times=2)
    return save(folder, epoch.note(HOSTILE).end().chunk(), name="hostile.xag")


def folded(folder):
    return save(folder, FOLDED, name="text.folded")


SOURCES = pytest.mark.parametrize("source", [real, hostile, folded,
                                             pytest.param(python, marks=pytest.mark.soak)])


@SOURCES
def test_pprof_shows_the_figures_of_report(folder, source):
    path = source(folder)
    expected = report(path)
    shown = viewers.pprof(export(path, ".pb.gz"), unit="count" if source is folded else "ns")
    assert (shown.total, shown.own) == (expected.total, expected.own)
    # pprof's table joins functions of one name.
    apart = report(path, qualified=True).inclusive
    assert all(shown.inclusive[name] == apart[name] for name in expected.inclusive.keys() & apart)


def test_pprof_has_mappings_inlines_lines_and_threads(folder):
    program = stage() / "workloads/inlined"
    path = export(record(folder, [program]).path, ".pprof")
    gzip.decompress(path.read_bytes())
    result = viewers.run_pprof("-raw", path)
    assert result.stderr == ""
    first = re.search(r"Mappings\n(\d+): (\w+)/(\w+)/\w+ (\S+) (\w+) \[FN\]\[FL\]\[LN\]\[IN\]",
                      result.stdout)
    assert (first[4], first[5]) == (str(program), build_id(program))
    addresses = re.findall(rf"(0x\w+) M={first[1]} ", result.stdout)
    assert addresses and all(int(first[2], 16) <= int(a, 16) < int(first[3], 16) for a in addresses)
    assert re.search(r"std::.* /usr/include/\S+:\d+ .*\n +main \S+/inlined.cc:10(:0)? ",
                     result.stdout)  # Newer versions of pprof print a column too.
    assert "thread:[inlined]" in result.stdout and "PeriodType: cpu nanoseconds" in result.stdout


def test_pprof_filters_by_labels_that_stay_apart_from_ours(folder):
    epoch = started().labels(1, tenant="a", thread="theirs").sample(1, times=3)
    path = export(save(folder, epoch.labels(2, tenant="b").sample(2).chunk()), ".pprof")
    for focus, total in [("tenant=a", 3), ("label_thread=theirs", 3), ("thread=main", 4)]:
        assert sum(viewers.pprof(f"-tagfocus={focus}", path).own.values()) == total * PERIOD


def test_pprof_names_an_event_that_is_not_time(folder):
    epoch = Epoch(event="page-faults").module().thread(period=10).sample(1, times=3)
    raw = viewers.run_pprof("-raw", export(save(folder, epoch.chunk()), ".pprof")).stdout
    assert re.search(r"samples/count page_faults/count\n +3 +30:", raw)


@SOURCES
def test_callgrind_annotate_shows_the_figures_of_report(folder, source):
    path = source(folder)
    assert viewers.callgrind(export(path, ".callgrind")) == report(path, qualified=True)


def saved_figures(saved):
    figures = Figures(sum(p["endValue"] for p in saved["profiles"]), Counter(), Counter())
    for profile in saved["profiles"]:
        stack, now = [], 0
        for event in profile["events"]:
            names = {frame: saved["shared"]["frames"][frame]["name"] for frame in stack}
            if stack:
                figures.own[names[stack[-1]]] += event["at"] - now
            for name in names.values():
                figures.inclusive[name] += event["at"] - now
            now = event["at"]
            stack = stack + [event["frame"]] if event["type"] == "O" else stack[:-1]
    return figures


def test_speedscope_shows_the_figures_of_report(folder):
    paths = [source(folder) for source in (real, hostile, folded)]
    (folder / "python").mkdir()
    (folder / "python").chmod(0o777)
    paths.append(python(folder / "python"))
    results = viewers.speedscope(*(export(path, ".speedscope.json") for path in paths))
    for path, result in zip(paths, results, strict=True):
        assert saved_figures(result["saved"]) == report(path)
        assert (result["errors"], result["images"]) == ([], 0)
    assert sum("in shares" in profile["name"] for profile in results[0]["saved"]["profiles"]) >= 3
    assert results[1]["saved"]["profiles"][0]["name"].startswith(SCRIPT)
    assert SCRIPT in results[2]["text"]
    assert "<module>" in results[3]["text"]


def test_speedscope_keeps_the_order_of_time(folder):
    path = save(folder, started().sample(1, times=2).sample(2).sample(1).chunk())
    file = json.loads(export(path, ".speedscope.json").read_text())
    profile, = file["profiles"]
    names = [file["shared"]["frames"][frame]["name"] for frame, in profile["samples"]]
    assert names == ["m+0x1", "m+0x2", "m+0x1"]
    assert profile["weights"] == [2 * PERIOD, PERIOD, PERIOD]


def test_speedscope_gets_sums_when_the_order_would_be_too_much(folder):
    epoch = started().sample(*range(10_000)).sample(*range(9_999))
    deep, shallow = max(epoch.stacks.values()), max(epoch.stacks.values()) - 1
    for _ in range(1_100):
        epoch.sample(root=deep).sample(root=shallow)
    result = xagent("convert", "--format", "speedscope", save(folder, epoch.chunk()))
    assert json.loads(result.stdout)["profiles"][0]["weights"] == [1_101 * PERIOD] * 2
    assert "Time Order" in result.stderr


@SOURCES
def test_the_firefox_profiler_shows_the_figures_of_report(folder, source):
    path = source(folder)
    expected = report(path, qualified=True)
    target = export(path, ".json")
    interval = 1 if source is folded else json.loads(target.read_text())["meta"]["interval"] * 1e6
    threads, shown = viewers.firefox(target)
    assert abs(shown.total - expected.total / interval) <= 0.51
    # Each weight that is not a whole number of intervals may move one sample to a neighbour.
    slack = {hostile: 1, folded: 0}.get(source, shown.total / 20)
    assert shown.inclusive.keys() <= expected.inclusive.keys()
    for name in expected.inclusive:
        assert abs(shown.own[name] - expected.own[name] / interval) <= slack
        assert abs(shown.inclusive[name] - expected.inclusive[name] / interval) <= slack
    if source is hostile:
        assert {(t["tid"], t["name"]) for t in threads} == {(100, "GeckoMain"), (101, "other")}
        assert all(t["processName"].startswith(SCRIPT) for t in threads)


def test_firefox_gets_one_main_thread_for_a_pid_as_it_hides_the_others(folder):
    shell = started(1, name="sh").sample(1)
    server = started(2, name="server").sample(1, times=3).thread(2, "worker", tid=101).sample(2)
    child = started(3, name="child", pid=200).thread(1, "child", tid=200).sample(1)
    path = save(folder, shell.chunk(), server.chunk(), child.chunk())
    file = json.loads(export(path, ".json").read_text())
    assert {(t["processName"], t["name"]) for t in file["threads"]} == \
        {("sh", "main"), ("server (main)", "GeckoMain"), ("server", "worker"),
         ("child", "GeckoMain")}
    assert "counters" not in file


def firefox_times(path):
    file = json.loads(export(path, ".json").read_text())
    return file["meta"], [row[1] for row in file["threads"][0]["samples"]["data"]]


def test_firefox_samples_fill_the_time_that_they_stand_for(folder):
    epoch = started(event="wall").sample(1, step_us=5000)
    epoch.sample(2, state=OFF_CPU, weight=3 * PERIOD, step_us=3000)
    meta, times = firefox_times(save(folder, epoch.sample(3, weight=2 * PERIOD).chunk()))
    assert (meta["startTime"], meta["interval"]) == (START_NS / 1e6, 1)
    assert times == [5, 6, 7, 8, 8.5, 9]


def test_firefox_samples_stay_few_however_heavy_the_profile(folder):
    path = save(folder, started(event="wall").sample(1, state=OFF_CPU, weight=10**17).chunk())
    result = xagent("convert", "--format", "firefox", path)
    file = json.loads(result.stdout)
    rows = len(file["threads"][0]["samples"]["data"])
    assert rows <= 500_000 and rows * file["meta"]["interval"] == pytest.approx(10**11, rel=1e-5)
    assert "each one in this file stands for" in result.stderr


@pytest.mark.parametrize("name, start", [
    ("a.pb.gz", b"\x1f\x8b"), ("a.json", b'{"meta"'), ("a.speedscope.json", b'{"$schema"'),
    ("callgrind.out.1", b"# callgrind format")])
def test_the_name_chooses_the_export_even_of_an_empty_profile(folder, name, start):
    result = xagent("convert", "-o", folder / name, save(folder, started().end().chunk()))
    assert (folder / name).read_bytes().startswith(start)
    assert "no samples" in result.stderr.lower()
