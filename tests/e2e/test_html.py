"""The HTML report, in headless browsers and by its data."""
import base64
import collections
import json
import re
import zlib

import pytest

import browser
import support
import xag
from symbolizing import build, build_id, function

MILLISECOND = 1_000_000
HOSTILE = "</script><img src=x>'\"&amp;<!--"


def convert(source, *options, suffix=".html"):
    target = source.with_suffix(suffix)
    support.xagent("convert", "-o", target, *options, source)
    return target


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def play(scenario, *operands):
    browser.run_script(support.ROOT / "tests/web/scenarios.mjs", scenario, *operands)


def page_data(page):
    packed = re.search(r'<script id="data"[^>]*>([^<]*)<', page.read_text())[1]
    return json.loads(zlib.decompress(base64.b64decode(packed, validate=True)))


def data_of(page, profile=0):
    data = page_data(page)
    return data | data["profiles"][profile]


def self_weights(data):
    weights = collections.Counter()
    for node, weight in zip(data["cellNodes"], data["cellWeights"]):
        weights[data["functions"][data["siteFunctions"][data["nodeSites"][node]]]["name"]] += weight
    return weights


@browser.each
def test_html_zoom_search_table_and_keyboard(folder):
    play("folded", convert(write(folder / "a.folded", """\
app;main;parse 10
app;main;parse;copy 50
app;main;walk;walk 10
app;main;walk;walk;copy 20
app;main;operator[] 10
""")))


@browser.each
def test_html_timeline_kinds_and_facts(folder):
    # One thread changes functions half way through a second, all of which the other sleeps.
    phases = xag.started(event="wall").note("the clock was slow")
    phases.sample(0x10, 0x20, times=500).sample(0x10, 0x30, times=499)
    phases.thread(2, "sleeper", tid=101)
    phases.sample(0x40, state=xag.OFF_CPU, weight=1000 * MILLISECOND, step_us=1_000_000)
    kinds = xag.started(event="wall").sample(0x10, state=xag.KERNEL, times=26)
    kinds.sample(0x10, state=xag.OFF_CPU, times=24).sample(0x10, (0, 0x7000, True), times=22)
    kinds.sample(0x20, times=18).sample(0x30, root=1, times=10)
    epochs = {"phases": phases, "kinds": kinds, "empty": xag.started()}
    play("recording", *(convert(xag.save(folder, epoch.end().chunk(), name=f"{name}.xag"))
                        for name, epoch in epochs.items()))


@browser.each
def test_html_shows_running_ready_and_blocked(folder):
    epoch = xag.started(event="wall", flags=xag.TELLS_READY).sample(0x10, times=300)
    for address, state in (0x20, xag.READY), (0x30, xag.OFF_CPU):
        epoch.sample(address, state=state, weight=300 * MILLISECOND, step_us=300_000)
    play("states", convert(xag.save(folder, epoch.end().chunk())))


@browser.each
def test_html_drags_the_marker_ahead_of_views_that_are_slow(folder):
    epoch = xag.started().sample(0x10, times=999)
    play("dragging", convert(xag.save(folder, epoch.end().chunk())))


@browser.each
def test_html_shows_the_hot_line_of_a_real_program(folder):
    source = write(folder / "hot.c", """\
static volatile unsigned long value;
static inline __attribute__((always_inline)) void churn(void) {
    for (long turn = 0; turn < 40000000; turn++) {
        value = value * 3 / 7 + value / 11; // </script> hot
    }
}
int main(void) {
    churn();
}
""")
    support.run(["cc", "-O2", "-g", source, "-o", folder / "hot"])
    recording = support.record(folder, [folder / "hot"]).path
    report = json.loads(support.xagent("report", "--json", recording).stdout)
    page = convert(recording)
    expected = {row["plain_name"]: row["self"] for row in report["rows"] if row["self"]}
    assert self_weights(data_of(page)) == expected
    play("source", page, report["rows"][0]["self"] / report["total"])


@pytest.fixture
def quoted(folder):
    """A recording of one sample, in line 2 of src/a.c."""
    (folder / "src").mkdir()
    source = write(folder / "src/a.c", "/* secret */\nint main(void) { return 0; }\n")
    program = build(folder, "-g", sources=[source])
    epoch = xag.Epoch().module(2, program, bytes.fromhex(build_id(program))).thread()
    return xag.save(folder, epoch.sample(function(program, "main").start).end().chunk())


def test_html_finds_sources_where_annotate_does(folder, quoted):
    moved = folder / f"root{folder}"
    moved.mkdir(parents=True)
    (folder / "src").rename(moved / "src")
    assert data_of(convert(quoted))["files"][0]["problem"] == "it was not found"
    for option in (f"--sysroot={folder}/root", f"--source-dir={moved}",
                   f"--remap={folder}={moved}"):
        file, = data_of(convert(quoted, option))["files"]
        assert (file["problem"], file["text"].get("1")) == (None, "/* secret */")
    for option, status in (("--remap=x", 2), ("--source-dir=/no/such", 1)):
        result = support.xagent("convert", "--format=html", option, quoted, status=status)
        assert option.split("=")[0] in result.stderr


@browser.each
def test_html_without_source_keeps_the_figures_of_lines(quoted):
    assert "secret" in str(data_of(convert(quoted)))
    page = convert(quoted, "--no-source")
    assert not re.search("secret|return 0", str(data_of(page)))
    play("withoutSource", page)


@browser.each
def test_html_keeps_hostile_names_as_text(folder):
    raw = b"\xff\x1b[0m\xef\xbf\xbf ]]>"
    name = HOSTILE.replace("amp;", "")
    folded = write(folder / "<img src=x>.folded", b"%s;%s 500\n" % (name.encode(), raw) +
                   b"%s 900\n" % name.encode())
    epoch = xag.Epoch(name=HOSTILE).module(path=b"/<img src=x>\n" + raw).thread(name=name)
    recording = xag.save(folder, epoch.note(HOSTILE + "\n").sample(0x10).end().chunk())
    support.xagent("diff", "-o", folder / "diff.html", folded, folded)
    play("hostile", name, convert(folded), convert(recording), folder / "diff.html",
         convert(folded, suffix=".svg"))


@browser.each
def test_html_diff_marks_only_significant_changes(folder):
    before = write(folder / "before.folded",
                   "old;main;steady 6999\nold;main;slower 2001\nold;main;gone 1000\n")
    after = write(folder / "after.folded", "new;main;steady 6989\nnew;main;slower 5011\n")
    support.xagent("diff", "-o", folder / "diff.html", before, after)
    support.xagent("diff", "--share", "-o", folder / "shares.html", before, after)
    play("diff", folder / "diff.html", folder / "shares.html")


@browser.each
def test_html_scrolls_a_very_deep_stack(folder):
    stack = ";".join(f"f{depth}" for depth in range(4000))
    play("deep", convert(write(folder / "deep.folded", f"{stack} 1\n")))


def test_html_size_does_not_grow_with_the_length_of_a_recording(folder):
    def page_for(samples):
        epoch = xag.started()
        chunks = [epoch.thread(time_us=done * 1000).sample(0x10, 0x20, times=10_000).chunk()
                  for done in range(0, samples, 10_000)]
        page = convert(xag.save(folder, *chunks, epoch.end().chunk()))
        assert self_weights(data_of(page)) == {"m+0x20": samples * MILLISECOND}
        return page.stat().st_size

    assert page_for(500_000) < page_for(10_000) * 1.02


def test_html_gives_the_lightest_threads_one_lane(folder):
    epoch = xag.started()
    for serial in range(1, 251):
        epoch.thread(serial, f"t{serial}", tid=serial).sample(0x10, times=serial)
    data = data_of(convert(xag.save(folder, epoch.end().chunk())))
    assert [lane["name"] for lane in data["lanes"][1:]] == [f"t{n}" for n in range(250, 51, -1)]
    assert data["lanes"][0] == {"name": "other threads", "detail": "51"}
    rest = sum(w for lane, w in zip(data["cellLanes"], data["cellWeights"]) if lane == 0)
    assert rest == sum(range(1, 52)) * MILLISECOND


def test_html_merges_rare_callers_past_its_limit_and_says_so(folder):
    middle = ";".join("f" * 1000)
    lines = [f"app;rare{number};{middle};leaf{number % 2} 1\n" for number in range(5100)]
    source = write(folder / "wide.folded", "".join(lines) + "app;common;leaf0 4900\n")
    support.run([support.BUILD / "xagent", "convert", "-o", folder / "wide.html", source])
    data = data_of(folder / "wide.html")
    assert self_weights(data) == {"leaf0": 7450, "leaf1": 2550}
    shown = {data["functions"][data["siteFunctions"][site]]["name"] for site in data["nodeSites"]}
    assert shown == {"all", "app", "common", "[rare callers]", "leaf0", "leaf1"}
    warning, = (note for note in data["notes"] if "in 51.0% of" in note["text"])
    known = support.xagent("convert", "--help").stdout.split()
    assert warning["isWarning"] and set(re.findall(r"--[\w-]+", warning["text"])) <= set(known)


def save_crowded(folder, epoch, rounds, stacks=1100):
    """Each stack has a sample at the start, and one in each of `rounds` milliseconds."""
    for address in range(stacks):
        epoch.sample(0x10, 0x100 + address, step_us=0)
    first = epoch.chunk()
    for address in range(stacks):
        epoch.sample(0x10, 0x100 + address, step_us=0 if address else 1000)
    one_round, epoch.records = bytes(epoch.records), bytearray()
    chunks = [epoch.thread(time_us=done * 1000).add(one_round * 10).chunk()
              for done in range(0, rounds, 10)]
    return xag.save(folder, first, *chunks, epoch.end().chunk())


def test_html_widens_slices_before_it_gives_up_any_stack(folder):
    rounds = 1990
    source = save_crowded(folder, xag.started(), rounds)
    support.run([support.BUILD / "xagent", "convert", "-o", folder / "long.html", source])
    data = data_of(folder / "long.html")
    assert data["sliceNs"] == 2 * MILLISECOND and len(data["cellNodes"]) < 2_000_000
    assert set(self_weights(data).values()) == {(rounds + 1) * MILLISECOND}
    assert not any("rare callers" in note["text"] for note in data["notes"])
