"""report, info and convert, on recordings whose every sample is known."""
import json
import os
import pty
import re

import pytest

import xag
from support import BUILD, Recording, run, xagent
from xag import PERIOD, Epoch, save, started

SOURCES = {
    "shared.h": """#define SPOT(name) __asm__ volatile(name ": nop")
static inline __attribute__((always_inline)) void tiny(void) { __asm__("tiny_%=: nop" :::); }
""",
    "one/util.c": """#include "../shared.h"
static __attribute__((noinline, used)) void helper(void) { SPOT("helper_one"); }
void first(void) { SPOT("in_first"); tiny(); }
""",
    "two/util.c": """#include "../shared.h"
static __attribute__((noinline, used)) void helper(void) { SPOT("helper_two"); }
void second(void) { tiny(); }
""",
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """A recording of two libraries that are built from the same sources, with 20 samples."""
    folder = tmp_path_factory.mktemp("library")
    for name, text in SOURCES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    epoch = Epoch()
    for number, name in ((2, "liba.so"), (3, "libb.so")):
        build_id = bytes([number]) * 20
        run(["gcc", "-O2", "-g", "-shared", "-fPIC", f"-Wl,--build-id=0x{build_id.hex()}",
             "one/util.c", "two/util.c", "-o", name], cwd=folder)
        symbols = re.findall(r"(\w+) t (\w+)", run(["nm", "-n", folder / name]).stdout)
        spot = {symbol: (number, int(address, 16), True) for address, symbol in symbols}
        in_first, in_second = [(number, int(a, 16), True) for a, s in symbols if "tiny_" in s]
        epoch.module(number, folder / name, build_id).thread()
        epoch.sample(in_first, times=3).sample(in_second).sample(spot["helper_two"], times=2)
        epoch.sample(spot["in_first"], spot["in_first"], spot["helper_one"], times=4)
    return save(folder, epoch.end().chunk())


@pytest.fixture
def service(folder):
    """Two processes. Each kind of sample has its own power of two as its weight."""
    server = Epoch(1, name="server").module().thread(1, "accept", tid=11).sample(1, 2, weight=1)
    server.thread(2, "worker-1", tid=12, time_us=1_000_000)
    server.labels(1, tenant="a", kind="get").sample(1, 3, weight=2)
    server.labels(2, tenant="b").sample(1, 3, weight=4, state=xag.KERNEL)
    server.thread(3, "worker-2", tid=13, time_us=2_000_000).sample(4, weight=8)
    child = started(2, name="child", pid=200, start_ns=xag.START_NS + 3 * 10**9)
    child.sample(5, weight=16)
    return save(folder, child.end().chunk(), server.end().chunk())


def report(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)


def rows(*arguments, unit=PERIOD):
    return sorted((os.path.basename(row["plain_name"]), row["self"] / unit, row["total"] / unit)
                  for row in report(*arguments)["rows"])


def test_inlined_copies_sum_static_namesakes_stay_apart_and_recursion_counts_once(library):
    assert rows(library) == [("first", 0, 14), ("helper", 4, 4), ("helper", 8, 8),
                             ("second", 0, 2), ("tiny", 8, 8)]
    text = xagent("report", library).stdout
    assert "tiny (inlined)" in text
    assert "helper (one/util.c:2)" in text and "helper (two/util.c:2)" in text


def test_a_qualifier_without_room_goes_below_its_name(folder):
    name = "a_static_function_with_a_name_of_48_characters__"
    for source in ("a.c", "b.c"):
        (folder / source).write_text(f"static void {name}(void) {{}}")
    run(["gcc", "-g", "-shared", f"-Wl,--build-id=0x{'01' * 20}", "a.c", "b.c"], cwd=folder)
    epoch = Epoch().module(path=folder / "a.out").thread()
    for address in re.findall(rf"(\w+) t {name}", run(["nm", folder / "a.out"]).stdout):
        epoch.sample((2, int(address, 16), True))
    path = save(folder, epoch.chunk())
    for view in ("--by=function", "--tree"):
        text = xagent("report", view, path).stdout
        assert sorted(re.findall(rf"{name}\n +\((\w.c):1\)", text)) == ["a.c", "b.c"]
        assert max(map(len, text.splitlines())) <= 80


def self_by_name(*arguments):
    return {row["name"]: row["self"] / PERIOD for row in report(*arguments)["rows"]}


def test_static_twins_stay_apart_for_scripts_that_go_by_name(folder, library):
    expected = {"helper (one/util.c:2)": 8, "helper (two/util.c:2)": 4, "tiny": 8}
    xagent("convert", library, "-o", folder / "out.folded")
    for source in (library, folder / "out.folded"):
        assert {name: own for name, own in self_by_name(source).items() if own} == expected
    for name, own in expected.items():
        assert report("--focus", name, library)["total"] == own * PERIOD


def test_names_can_be_pasted_from_the_report_into_annotate(library):
    assert "Self 40.00%" in xagent("annotate", "tiny (inlined)", library).stdout
    assert "Self 20.00%" in xagent("annotate", "helper (two/util.c:2)", library).stdout


@pytest.mark.parametrize("key, expected", [
    ("thread", {"pool (11)": 4, "pool (12)": 3, "pool (12) #2": 2, "main": 20, "main (100)": 1}),
    ("process", {"app (100)": 10, "app (200)": 20}),
    ("module", {"/gone/m": 10, "/other/m": 20}),
])
def test_no_two_json_rows_share_a_name(folder, key, expected):
    first = started().sample(1)
    for serial, tid, times in ((2, 11, 4), (3, 12, 3), (4, 12, 2)):
        first.thread(serial, "pool", tid=tid).sample(1, times=times)
    second = Epoch(2, pid=200).module(path="/other/m").thread(tid=200).sample(1, times=20)
    assert self_by_name("--by", key, save(folder, first.chunk(), second.chunk())) == expected


def test_a_long_name_takes_the_place_of_its_module(folder):
    name = "a_function_with_a_name_of_forty_eight_characters"
    (folder / "long.c").write_text(f"void {name}(void) {{}}")
    binary = folder / "libquite-long-too.so"
    run(["gcc", "-shared", f"-Wl,--build-id=0x{'01' * 20}", folder / "long.c", "-o", binary])
    address = int(re.search(rf"(\w+) T {name}", run(["nm", binary]).stdout)[1], 16)
    epoch = Epoch().module(path=binary).thread().sample(1, (2, address, True))
    text = xagent("report", "--limit=0", save(folder, epoch.chunk())).stdout
    assert f"1.00 ms  {name}\n" in text and max(map(len, text.splitlines())) <= 80
    assert "Self time" in text and re.search(r"0.00% 100.00% +-  libquite", text)


def test_operators_are_plain_text_and_a_malformed_pattern_is_wrong_usage(folder):
    path = folder / "a.folded"
    path.write_text("p;a::operator() 1\np;a::operator[] 2\np;a::operator+ 4\n")
    assert report("--focus", "operator()", path)["total"] == 1
    assert report("--ignore", "operator[]", path)["total"] == 5
    for command in (["report"], ["info"], ["diff", path]):
        assert "'a(' is neither" in xagent(*command, path, "--focus", "a(", status=2).stderr


def test_json_of_a_recording_cut_between_frames_comes_with_a_warning(folder):
    epoch = started().sample(1)
    frames = [epoch.chunk(), epoch.end().chunk()]
    for count, warns in ((1, True), (2, False)):
        result = xagent("report", "--json", save(folder, *frames[:count]))
        assert ("No end is recorded" in result.stderr) == warns


def test_an_export_repeats_the_warnings_of_the_agent(folder):
    path = save(folder, started().sample(1).note("The disk is full.").end().chunk())
    assert "The disk is full." in xagent("convert", "--format", "folded", path).stderr


@pytest.mark.parametrize("has_timer_thread", [False, True])
def test_advice_on_the_rate_allows_for_threads_that_follow_the_tick(folder, has_timer_thread):
    epoch = started(flags=xag.KERNEL_IS_ESTIMATE)
    epoch.sample(1, times=800).sample(1, state=xag.KERNEL, times=100)
    epoch.sample(state=xag.UNSAMPLED, weight=200 * PERIOD)
    if has_timer_thread:
        epoch.thread(2, tid=101, clock=2).sample(1)
    text = " ".join(xagent("info", save(folder, epoch.end().chunk())).stdout.split())
    for words in ("try --clock hrtimer", "stands in for perf in brief threads"):
        assert (words in text) == has_timer_thread
    for words in ("A higher rate (-F) sees more", "user code has the full rate"):
        assert (words in text) != has_timer_thread


def test_no_inline_gives_inlined_code_to_the_function_that_holds_it(library):
    assert rows("--no-inline", library) == [("first", 6, 14), ("helper", 4, 4), ("helper", 8, 8),
                                            ("second", 2, 2)]


@pytest.mark.parametrize("key, expected", [
    ("line", [("shared.h:2", 8, 8), ("util.c:2", 4, 4), ("util.c:2", 8, 8), ("util.c:3", 0, 2),
              ("util.c:3", 0, 14)]),
    ("file", [("shared.h", 8, 8), ("util.c", 4, 6), ("util.c", 8, 14)]),
    ("module", [("liba.so", 10, 10), ("libb.so", 10, 10)]),
])
def test_rows_by_place(library, key, expected):
    assert rows("--by", key, library) == expected
    for width in (60, 80):
        text = xagent("report", "--by", key, library, env={"COLUMNS": width}).stdout
        assert max(map(len, text.splitlines())) <= width and expected[0][0] in text


@pytest.mark.parametrize("key, expected", [
    ("thread", {"accept": 1, "worker-1": 6, "worker-2": 8, "main": 16}),
    ("process", {"server": 15, "child": 16}),
    ("label", {"tenant=a": 2, "kind=get": 2, "tenant=b": 4, "[no label]": 25}),
])
def test_rows_by_owner(service, key, expected):
    assert {name: own for name, own, _ in rows("--by", key, service, unit=1)} == expected


def test_trees_list_the_heaviest_branch_first(library):
    def nodes(view):
        return [(node["depth"], node["name"], node["total"] / PERIOD)
                for node in report(f"--{view}", library)[view]]
    assert nodes("tree") == [(0, "first", 14), (1, "first", 8), (2, "helper", 8), (1, "tiny", 6),
                             (0, "helper", 4), (0, "second", 2), (1, "tiny", 2)]
    assert nodes("callers") == [(0, "helper", 8), (1, "first", 8), (2, "first", 8), (0, "tiny", 8),
                                (1, "first", 6), (1, "second", 2), (0, "helper", 4)]


@pytest.mark.parametrize("options, total", [
    ("--thread worker-*", 14), ("--thread 11 --thread 13", 9), ("--process child", 16),
    ("--process=100", 15), ("--label tenant", 6), ("--label tenant=a --label tenant=b", 6),
    ("--label tenant=b --label kind=get", 0), ("--time 1..3", 14), ("--time ..500ms", 1),
    ("--time 2.5s..", 16), ("--focus 0x[23]$", 7), ("--ignore m+0x1", 24), ("--focus [kernel]", 4),
    ("--focus m+0x3 --ignore [kernel]", 2),
])
def test_filters(service, options, total):
    result = report(*options.split(), service)
    assert result["total"] == sum(row["self"] for row in result["rows"]) == total


@pytest.mark.parametrize("options, program, counts", [
    ("", "server", "5 samples, 4 threads, 2 processes"),
    ("--thread worker-*", "server", "3 samples, 2 of 4 threads, 1 of 2 processes"),
    ("--process child", "child", "1 sample, 1 of 4 threads, 1 of 2 processes"),
    ("--time 1.5..", "server", "2 samples, 2 of 4 threads, 2 processes"),
    ("--label tenant", "server", "2 samples, 1 of 4 threads, 1 of 2 processes"),
    ("--focus m+0x5", "child", "1 sample, 1 of 4 threads, 1 of 2 processes"),
    ("--ignore m+0x3", "server", "3 samples, 3 of 4 threads, 2 processes"),
    ("--thread absent", "server", "0 samples, 0 of 4 threads, 0 of 2 processes"),
])
def test_headings_count_what_the_filters_keep(service, options, program, counts):
    def shown(*command):
        return " ".join(xagent(*command, *options.split(), service).stdout.split())
    assert re.match(rf"{program}: \d+ ns of CPU time in {counts} ", shown("report"))
    assert counts.replace(", ", " · ") in shown("convert", "--format=svg")
    assert f"Program {program}, pid" in shown("info")
    info = shown("info")
    assert (f"Filters keep {counts}." in info) == bool(options) and " more; " not in info


def test_a_thread_that_the_filters_keep_across_an_exec_counts_once(folder):
    images = started(1).sample(1).thread(2, tid=101).sample(2), started(2).sample(1)
    path = save(folder, *(image.end().chunk() for image in images))
    assert "2 samples, 1 of 2 threads, 1 process\n" in xagent("report", "--focus=0x1", path).stdout


def test_a_time_range_takes_only_its_part_of_a_long_sleep(folder):
    epoch = started(event="wall").sample(1, state=xag.OFF_CPU, step_us=10**7, weight=10**10)
    assert report("--time", "2..5", save(folder, epoch.chunk()))["total"] == 3 * 10**9


def test_kernel_frames_hang_under_the_kernel_mark(folder):
    epoch = started().sample(1, (1, 8, True), (1, 9, True), state=xag.KERNEL)
    assert Recording(save(folder, epoch.chunk())).stacks == [
        (["app", "m+0x1", "[kernel]", "[kernel]+0x8", "[kernel]+0x9"], PERIOD)]


def test_info_and_the_heading_say_what_was_obtained_and_what_is_missing(folder):
    epoch = started(flags=2).sample(1, times=300).sample(1, root=2, times=100)
    epoch.sample(1, state=xag.KERNEL, times=100)
    epoch.sample(state=xag.UNSAMPLED, weight=500 * PERIOD, step_us=500_000)
    epoch.counters(6 * 10**8, 1000, 3, 2).counters(4 * 10**8, 500).note("Fell back.")
    path = save(folder, epoch.thread(2, "late", tid=101, clock=2).chunk())
    info = Recording(path).info
    expected = dict(format_version=1, event="cpu", clock="perf", requested_hz=1000, achieved_hz=500,
                    samples=500, lost_samples=3, truncated_stacks=100, processes=1, threads=2,
                    precise_ip=0, total=10**9, cpu_ns=10**9, handler_ns=1500, throttles=2,
                    unfinished_images=1, unsampled=500 * PERIOD)
    assert {key: info[key] for key in expected} == expected
    assert [thread["clock"] for thread in info["thread_list"]] == ["perf", "timer"]
    texts = [xagent(command, path).stdout for command in ("info", "report")]
    assert all(len(line) <= 80 for text in texts for line in text.splitlines())
    notes, whole, table = (" ".join(text.split()) for text in [" ".join(info["notes"]), *texts])
    for words in ("Fell back.", "20.0% of stacks are cut", "no unwind table", "lost 3 samples",
                  "throttled", "50.0% of the total is [unsa"):
        assert words in notes and words in whole and words in table
    for words in ("No end is recorded", "is an estimate", "had the clock"):
        assert words in notes and words in whole and words not in table


def test_wall_time_is_rated_by_thread_seconds(folder):
    epoch = started(event="wall").sample(1, times=10, state=xag.OFF_CPU).counters(1000)
    assert Recording(save(folder, epoch.chunk())).info["achieved_hz"] == 1000


def test_the_precision_of_a_hardware_event_is_explained(folder):
    path = save(folder, started(event="cycles", flags=1, precise_ip=1).sample(1).chunk())
    assert Recording(path).info["precise_ip"] == 1
    assert "constant skid" in " ".join(xagent("report", path).stdout.split())


def test_a_recording_without_samples_says_why(folder):
    path = save(folder, started().counters(1000).end().chunk())
    assert "No samples: the program ran too briefly" in xagent("report", path).stdout
    result = xagent("convert", "--format", "folded", path)
    assert result.stdout == "" and "No samples" in result.stderr


@pytest.mark.parametrize("command", [
    "report", "report --tree", "report --by thread", "report --by label", "report --by module",
    "report --json --by module", "info", "info --json", "convert --format folded"])
def test_hostile_names_stay_text_and_fit(folder, command):
    name = b'\x1b[2J\n";\xff\xc2\x9b\xe2\x80\xae</script>' + b" long" * 40
    epoch = Epoch(name=name).module(path=b"/\x07/" + name.replace(b"/", b"")).thread(1, name)
    path = save(folder, epoch.labels(1, key=name).sample(1).note(name).chunk())
    result = xagent(*command.split(), path)
    assert not re.search("[\0-\t\v-\x1f\x7f-\x9f\u202e\ufffd]", result.stdout + result.stderr)
    if "--json" in command:
        assert json.loads(result.stdout)["total"] == PERIOD
    elif "folded" in command:
        assert result.stdout.count(";") == result.stdout.count("\n") == 1
    else:
        assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal(library, no_color, coloured):
    primary, secondary = pty.openpty()
    xagent("report", library, stdout=secondary, env={"NO_COLOR": no_color, "TERM": "xterm"})
    assert (b"\x1b[" in os.read(primary, 4096)) == coloured
    os.close(primary)
    os.close(secondary)


def test_convert_takes_the_format_from_the_suffix_and_its_output_reads_back(folder, library):
    xagent("convert", library, library, "-o", folder / "out.folded")
    assert ("tiny", 16, 16) in rows(folder / "out.folded")
    assert rows("--by", "process", folder) == [("app", 40, 40)]


def test_convert_never_overwrites_its_input(folder, service):
    before = service.read_bytes()
    (folder / "link").symlink_to(service)
    for source, target in ((service, service), (service, folder / "link"), (folder, service)):
        result = xagent("convert", "--format", "folded", source, "-o", target, status=1)
        assert "overwrite" in result.stderr
    assert service.read_bytes() == before


def test_a_failed_export_leaves_the_earlier_file_and_nothing_else(folder, library):
    (folder / "out.folded").write_text("earlier")
    result = run(["sh", "-c", 'ulimit -f 0; exec "$0" convert "$1" -o out.folded', BUILD / "xagent",
                  library], cwd=folder, status=1)
    assert "cannot write out.folded" in result.stderr
    assert [path.read_text() for path in folder.iterdir()] == ["earlier"]


def test_a_full_stdout_is_a_failure(library):
    with open("/dev/full", "w") as full:
        assert "No space" in xagent("report", library, stdout=full, status=1).stderr


@pytest.mark.parametrize("words", [
    "", "frobnicate", "report", "report --nope x", "report x --by", "report --by colour x",
    "report --json=1 x", "report --tree --by line x", "report --time 3..1 x", "report --time ab x",
    "report -n many x", "convert x", "convert --format pdf x", "convert -o x.unknown x"])
def test_wrong_usage_has_status_2(words):
    result = xagent(*words.split(), status=2)
    assert result.stdout == "" and "--help" in result.stderr


def test_every_command_has_help_that_fits_a_terminal():
    assert re.fullmatch(r"xagent \d+\.\d+\.\d+\n", xagent("--version").stdout)
    commands = re.findall(r"^  (\w+)  ", xagent("--help").stdout, re.MULTILINE)
    assert {"report", "convert", "info"} <= set(commands)
    for command in commands:
        text = xagent(command, "--help").stdout
        assert text.startswith(f"Usage: xagent {command}")
        assert max(map(len, text.splitlines())) <= 80
