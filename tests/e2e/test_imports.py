"""Reading pprof files and the text of perf script. The truth is what their own tools show."""
import gzip
import json
import re
import shutil
from collections import Counter

import pytest

import viewers
from pprof_files import field, message, profile, sample
from support import ROOT, record, require, run, stage, xagent
from test_html import page_data

CHAINS = """\
# ========
# cmdline : /usr/bin/perf record -g ./app
#
my prog 12   700/701   [001]  50.000000:       3000 cpu-clock:u:
\t            13d4 inner+0x14 (inlined)
\t            13d4 ns::Box<void (int), é>::operator()+0x14 (/opt/my app (deleted))
\t            11d1 main+0x48 (/opt/my app (deleted))

my prog 12   700/701   [001]  50.500000:          7 page-faults:u:
\t            11d1 main+0x48 (/opt/my app (deleted))

tmux: server   800/800   [000]  51.000000:       1000 cpu-clock:u:
\tffffffff816fc40d do_exit+0x1d ([kernel.kallsyms])
\t            2f00 [unknown] (/lib/libz.so)
\t            1000 _ZN2ns3runEi+0x1 (/lib/libz.so)

"""


def report(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)


def column(result, key):
    figures = Counter()
    for row in result["rows"]:
        figures[row["plain_name"]] += row[key]
    return +figures


def folded(*arguments):
    return sorted(xagent("convert", "--format", "folded", *arguments).stdout.splitlines())


def saved(folder, content, name="input"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def assert_export_comes_back(folder, source):
    export = folder / "export.pb.gz"
    xagent("convert", source, "-o", export)
    events = report(source)["events"]
    assert sorted(report(export)["events"]) == sorted(events)
    for event in events:
        before, after = (report("--event", event, path) for path in (source, export))
        assert (after["total"], after["unit"]) == (before["total"], before["unit"])
        for key in "self", "total":
            assert column(after, key) == column(before, key), event
        assert folded("--event", event, export) == folded("--event", event, source)


@pytest.mark.parametrize("name", ["version-2.xag", "heap.xag"])
def test_our_export_comes_back(folder, name):
    assert_export_comes_back(folder, ROOT / "tests/recordings" / name)


@pytest.mark.soak
@pytest.mark.parametrize("program", ["heap", "locks", "inlined"])
def test_our_export_of_all_events_comes_back(folder, program):
    recording = record(folder, [stage() / "workloads" / program], settings={"event": "all"})
    assert_export_comes_back(folder, recording.path)


def test_go_profiles_have_the_figures_of_go_tool_pprof(folder):
    require("go")
    run(["go", "run", ROOT / "tests/programs/profiles_itself.go"], cwd=folder)
    for name, event, unit in [("cpu", None, "ns"), ("heap", None, "B"), ("mutex", None, "ns"),
                              ("heap", "alloc_space", "B"), ("heap", "inuse_objects", "count"),
                              ("goroutine", None, "count")]:
        path = folder / f"{name}.pb.gz"
        truth = viewers.pprof(*([f"-sample_index={event}"] if event else []), path, unit=unit)
        result = report(*(["--event", event] if event else []), path)
        assert result["total"] == truth.total > 0
        assert column(result, "self") == +truth.own
        assert column(result, "total") == +truth.inclusive
    truth = viewers.pprof("-tagfocus=job=first", folder / "cpu.pb.gz")
    assert column(report("--label", "job=first", folder / "cpu.pb.gz"), "self") == +truth.own


@pytest.mark.parametrize("options, fields", [
    (["-g"], [[], ["--header", "-F", "+pid", "--ns"], ["-F", "comm,period,event,ip,sym"]]),
    ([], [[], ["-F", "+misc", "--show-task-events"], ["-F", "comm,tid,period,event,ip,sym,dso"]]),
    pytest.param(["--call-graph", "dwarf", "-F", "99"], [["--no-inline"]], marks=pytest.mark.soak),
    pytest.param(["-g", "-d", "--sample-cpu", "-F", "99"], [[], ["-F", "+srcline"]],
                 marks=pytest.mark.soak),
    pytest.param(["-d", "-F", "99"], [[], ["-F", "+srcline"]], marks=pytest.mark.soak),
])
def test_perf_script_has_the_figures_of_perf_report(folder, options, fields):
    require("perf")
    program = shutil.copy(shutil.which("awk"), folder / "my prog 12")
    events = ["-e", "cpu-clock:u,page-faults:u"]
    if run(["perf", "record", "-N", "-o", "perf.data", *events, *options, program,
            "BEGIN { for (i = 0; i < 300000; i++) a[i] = i }"], cwd=folder, status=None).returncode:
        pytest.skip("perf may not record here")
    tables = run(["perf", "report", "--stdio", "--no-children", "-g", "none", "--no-inline",
                  "-t", "|", "-F", "period,sym"], cwd=folder).stdout.split("# Samples: ")[1:]
    for choice in fields:
        path = saved(folder, run(["perf", "script", *choice], cwd=folder).stdout)
        for event, table in zip(["cpu", "page-faults"], tables, strict=True):
            truth = Counter()
            for period, name in re.findall(r"(?m)^ *(\d+) *\|\[.\] (?!0x|0{16})(.*?) *$", table):
                truth[name] += int(period)
            result = report("--event", event, "--no-inline", path)
            assert result["total"] == int(re.search(r"approx\.\): (\d+)", table)[1])
            own = column(result, "self")
            assert {name: own[name] for name in own if "0x" not in name} == truth
        assert list(column(report("--by", "process", path), "self")) == ["my prog 12"]


def test_perf_script_keeps_names_events_threads_and_times(folder):
    path = saved(folder, CHAINS)
    assert folded(path) == ["my prog 12;main;ns::Box<void (int), é>::operator();inner 3000",
                            "tmux: server;ns::run;libz.so+0x2f00;do_exit 1000"]
    result = report("--by", "thread", path)
    assert (result["events"], result["unit"]) == (["cpu", "page-faults"], "nanoseconds")
    assert [(row["pid"], row["tid"]) for row in result["rows"]] == [(700, 701), (800, 800)]
    assert report("--event", "page-faults:u", path)["total"] == 7
    assert report("--time", "0.5..", path)["total"] == 1000
    whole = report("--timeline", path)
    assert sum(row["total"] for row in whole["timeline"]) == whole["total"]
    assert report("--time", "-1h..", path)["total"] == whole["total"]
    assert "time of day" in xagent("report", "--time", "14:00..", path, status=1).stderr
    assert report("--count", path)["total"] == 2
    assert_export_comes_back(folder, path)


@pytest.mark.parametrize("content", [
    CHAINS.replace("\n", "\r\n").encode("utf-8-sig"), CHAINS.encode("utf-16"),
    CHAINS.expandtabs().rstrip().encode()], ids=["crlf", "utf-16", "spaces"])
def test_perf_script_reads_the_same_however_it_was_saved(folder, content):
    assert folded(saved(folder, content)) == folded(saved(folder, CHAINS, "clean"))


def test_a_command_that_looks_like_an_address_is_no_frame(folder):
    path = saved(folder, "              dd   700          3 page-faults: \n" * 2)
    assert folded(path) == ["dd;[unknown] 6"]


def test_pprof_units_inlining_lines_labels_and_addresses(folder):
    labelled = field(2, message(3, 2, message(8, 0, 42)))  # its lists are not packed
    path = saved(folder, profile(sample([1, 2], 5), labelled))
    assert folded(path) == ["app;app+0x1030 2000000", "app;main;outer;leaf 5000000"]
    assert folded("--no-inline", "--ignore", "0x", path) == ["app;main;outer 5000000"]
    assert report("--label", "job=42", path)["total"] == 2000000
    assert report("--by", "line", path)["rows"][0]["name"] == "app.c:7"


@pytest.mark.parametrize("suffix, content, total", [
    ("perf", CHAINS, 4000), ("pb.gz", gzip.compress(profile(sample([1, 2], 5))), 5000000)],
    ids=["perf", "pprof"])
def test_a_folder_serves_every_view_without_a_word_of_the_agent(folder, suffix, content, total):
    for name in "a", "b":
        saved(folder, content, f"{name}.{suffix}")
    assert report(folder)["total"] == 2 * total
    results = [xagent("report", folder), xagent("info", folder), xagent("diff", folder, folder)]
    for kind in "html", "svg", "speedscope", "callgrind", "firefox":
        results.append(xagent("convert", "--format", kind, folder, "-o", folder / "out"))
    for result in results:
        assert not re.search(r"\bagent|clock|Hz|-F\b", result.stdout + result.stderr)


def test_a_page_quotes_no_file_just_because_an_import_names_it(folder):
    secret = saved(folder, "password\n", "secret")
    text = f"app 1 1.0: 1 cycles:\n\t1000 main (/bin/app)\n  {secret}:1\n"
    for options, is_quoted in ([], False), (["--source-dir", folder], True):
        xagent("convert", *options, saved(folder, text), "-o", folder / "page.html")
        assert ("password" in str(page_data(folder / "page.html"))) == is_quoted


BAD_INPUTS = {
    "perf script -F +pid -i": lambda: b"PERFILE2" + bytes(96),
    "more than 256 MiB": lambda: gzip.compress(bytes(1 << 20)) * 4000,
    "it is cut off": lambda: gzip.compress(profile(sample([1], 5)))[:-9],
    "zcat": lambda: gzip.compress(CHAINS.encode()),
    "negative values": lambda: profile(sample([1], -5)),
    "a value is too large": lambda: profile(sample([1], 2**62)),
    "2^63": lambda: profile(sample([1], 2**62) * 2, unit=b"count"),
    "one value for each": lambda: profile(sample([1], 5, 6)),
    "that it lacks": lambda: profile(sample([9], 5)),
    "65,534 frames": lambda: profile(sample([1] * 40000, 5)),
    "255 inlined": lambda: profile(field(4, field(1, 9) + field(4, b"\x08\x01") * 256),
                                   sample([9], 5)),
    "64 KiB": lambda: profile(sample([1], 5), name=b"x" * 70000),
    "line 17: it is neither": lambda: CHAINS + "Warning: something\n",
    "a stack has more": lambda: CHAINS[:-1] + "\t1 f (/a)\n" * 70000,
    "64 events": lambda: "".join(f"app 1 1.0: 1 e{number}:\n" for number in range(65)),
}


@pytest.mark.parametrize("complaint", BAD_INPUTS)
def test_bad_input_is_refused_with_its_cause(folder, complaint):
    path = saved(folder, BAD_INPUTS[complaint]())
    assert complaint in " ".join(xagent("report", path, status=1).stderr.split())
