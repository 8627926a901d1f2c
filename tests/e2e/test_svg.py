"""Static flame graphs, read back with an XML parser."""
import collections
from xml.etree import ElementTree

import pytest

import support
import xag

SVG = "{http://www.w3.org/2000/svg}"
Frame = collections.namedtuple("Frame", "left width top color outlined label remark")


def frames_of(text):
    """By name; `left` and `width` are shares of the root's."""
    frames = {}
    groups = ElementTree.fromstring(text).findall(f"{SVG}g")
    origin, whole = (float(groups[0].find(f"{SVG}rect").get(key)) for key in ("x", "width"))
    for group in groups:
        name, remark = group.findtext(f"{SVG}title").split("\n", 1)
        box = group.find(f"{SVG}rect").attrib
        frames[name] = Frame(round((float(box["x"]) - origin) / whole, 2),
                             round(float(box["width"]) / whole, 2), int(box["y"]), box["fill"],
                             "stroke" in box, group.findtext(f"{SVG}text"), remark)
    return frames


def draw(folder, text, *options):
    (folder / "in.folded").write_bytes(text if isinstance(text, bytes) else text.encode())
    return support.xagent("convert", "--format", "svg", *options, folder / "in.folded").stdout


def test_svg_widths_are_shares(folder):
    frames = frames_of(draw(folder, "app;b;c 30\napp;b 10\napp;a 50\napp 10\n"))
    assert {name: frame[:2] for name, frame in frames.items()} == {
        "all": (0, 1), "app": (0, 1), "a": (0, 0.5), "b": (0.5, 0.4), "c": (0.5, 0.3)}
    assert frames["app"].top < frames["a"].top == frames["b"].top < frames["c"].top
    assert frames["c"].remark == "30, 30.00%"


def test_svg_tells_kinds_apart(folder):
    leaves = ["plain", "[kernel]", "[off-cpu]", "[truncated]", "made_[j]", "small_[i]"]
    frames = frames_of(draw(folder, "".join(f"app;{leaf} 1\n" for leaf in leaves)))
    assert len({frames[leaf].color for leaf in leaves}) == len(leaves)


def test_svg_keeps_hostile_names_as_text_and_fits_labels(folder):
    hostile, wide = "</text><script>&'\"]]>", "漢" * 200
    text = draw(folder, f"{hostile};{wide};\uffff".encode() + b"\xff\x01 1\n")
    frames = frames_of(text)
    assert frames[hostile].label == hostile and "<script" not in text
    assert frames[wide].label == "漢" * 87 + "…"
    assert r"\xef\xbf\xbf\xff\x01" in frames


def test_svg_begins_with_a_title_without_which_chromium_is_slow(folder):
    first = ElementTree.fromstring(draw(folder, "app;a 1\n"))[0]
    assert first.tag == f"{SVG}title" and first.text


def test_svg_labels_keep_the_end_of_a_scoped_name(folder):
    name = "std::__detail::_Executor::_M_dfs"
    assert frames_of(draw(folder, f"app;{name} 1\napp 9\n"))[name].label == "…_M_dfs"


def test_svg_says_what_it_leaves_out(folder):
    deep = draw(folder, ";".join(f"f{depth}" for depth in range(1000)) + " 1\n")
    assert len(frames_of(deep)) == 400 and "Only 400 levels are drawn" in deep
    assert "Filters keep 25.0%" in draw(folder, "app;a 1\napp;b 3\n", "--focus", "^a$")
    empty = xag.save(folder, xag.started().end().chunk())
    assert "no samples" in support.xagent("convert", "--format", "svg", empty).stdout.lower()


@pytest.fixture
def sides(folder):
    before, after = folder / "before.folded", folder / "after.folded"
    before.write_text("old;steady 6999\nold;slower 2001\nold;gone 1000\n")
    after.write_text("new;steady 6989\nnew;slower 3011\n")
    return before, after


def test_svg_diff_outlines_significant_changes_and_shows_what_went(sides):
    frames = frames_of(support.xagent("diff", "--format", "svg", *sides).stdout)
    assert {name for name, frame in frames.items() if frame.outlined} == {"slower", "gone"}
    assert frames["slower"].color != frames["gone"].color
    assert (frames["gone"].width, frames["[program]"].width) == (0.05, 1)
    assert frames["steady"].remark.endswith("not significant")
    assert frames["slower"].label == "slower +1,010 (+50.5%)"


def test_svg_diff_matches_a_recording_with_its_folded_text(folder):
    epoch = xag.started().sample(0x10, 0x20, times=300).sample(0x10, times=101)
    recording = xag.save(folder, epoch.end().chunk())
    support.xagent("convert", "-o", folder / "same.folded", recording)
    text = support.xagent("diff", "--format", "svg", recording, folder / "same.folded").stdout
    assert {name: frame.width for name, frame in frames_of(text).items()} == {
        "all": 1, "app": 1, "m+0x10": 1, "m+0x20": 0.75}


def test_svg_diff_still_fails_a_job_and_spares_its_inputs(folder, sides):
    support.xagent("diff", "--fail-above", "5", "-o", folder / "out.svg", *sides, status=3)
    assert "slower" in frames_of((folder / "out.svg").read_text())
    text = sides[1].read_text()
    result = support.xagent("diff", "--format", "svg", "-o", sides[1], *sides, status=1)
    assert "overwrite" in result.stderr and sides[1].read_text() == text
    for options in (["--format", "pprof"], ["-o", folder / "out.txt"], ["--json", "-f", "svg"]):
        support.xagent("diff", *options, *sides, status=2)
