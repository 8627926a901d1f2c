"""What diff shows and blames: by time, by total, by other keys, and in each format."""
import re

import pytest

from support import require, run, stage, xagent
from test_diff import diff, pair, runs, shuffled, written
from test_svg import frames_of
from xag import PERIOD, Epoch, save, started

BEFORE = {"parse": 400, "render": 200, "compress": 300}
AFTER = {"parse": 600, "render": 1200, "compress": 300}


@pytest.fixture
def sides(folder):
    return ["--period", 100_000, *(
        runs(folder / name, [{key: 100_000 * (count + by) for key, count in counts.items()}
                             for by in (-2, 0, 2)])
        for name, counts in (("before", BEFORE), ("after", AFTER)))]


def table(*arguments):
    """The names in their order, each with its mark."""
    rows = xagent("diff", *arguments).stdout.split("\n\n")[1].splitlines()[1:]
    return [row.split()[-1] + "*" * ("*" in row) for row in rows]


def test_rows_are_ranked_and_marked_by_time(sides):
    assert table(*sides) == ["render*", "parse*", "compress"]
    assert re.search(r"40.0 ms +60.0 ms +\+20.0 ms +\+50.0% .*parse", xagent("diff", *sides).stdout)
    assert table("--share", *sides) == ["render*", "compress*", "parse*"]
    assert [row["name"] for row in diff(*sides)["rows"]] == ["render", "parse", "compress"]


def test_frames_are_coloured_and_labelled_by_time(sides):
    def draw(*arguments):
        return frames_of(xagent("diff", "-f", "svg", *arguments).stdout)
    frames = draw(*sides)
    assert frames["parse"].color == frames["render"].color != frames["compress"].color
    assert [frames[name].label for name in ("parse", "compress", "main")] == [
        "parse +20.0 ms (+50.0%)", "compress", "main +120 ms (+133.3%)"]
    assert (frames["compress"].width, frames["compress"].outlined) == (0.2, False)
    faster = draw(*sides[:2], sides[3], sides[2])
    assert faster["compress"].color == frames["compress"].color
    assert faster["parse"].color == faster["render"].color != frames["parse"].color
    assert draw("--share", *sides)["parse"].color == faster["parse"].color


@pytest.mark.parametrize("options", [[], ["--share"], ["-f", "svg"], ["-f", "markdown"]])
def test_one_run_a_side_is_never_called_significant(folder, options):
    result = xagent("diff", "--fail-above", 5, *options, *pair(folder, AFTER, BEFORE), status=3)
    text = " ".join((result.stdout + result.stderr).split())
    assert not re.search(r"(?<!not )significant", text)
    assert re.search(r"FAIL\W+3 regressions above 5%, chiefly in render, but one run a side", text)


def test_a_comment_has_the_doubt_of_a_pass(folder):
    same = pair(folder, BEFORE, BEFORE)
    for limit, is_doubted in ((1, True), (50, False)):
        comment = xagent("diff", "--fail-above", limit, "-f", "markdown", *same).stdout
        assert "**PASS**" in comment and ("may have grown" in comment) == is_doubted


def test_more_data_is_advised_only_if_a_fair_amount_would_do(folder):
    for count, is_advised in ((450, True), (402, False)):
        shown = xagent("diff", *pair(folder, BEFORE, {**BEFORE, "parse": count})).stdout
        assert ("unresolved" in shown) == is_advised


def test_marked_rows_that_are_left_out_are_counted(sides):
    assert "and 2 more, 1 of them marked" in xagent("diff", "-n", 1, *sides).stdout


def test_a_total_counts_recursion_once(folder):
    for name, count in (("a", 1000), ("b", 3000)):
        (folder / name).write_text(f"main;walk;visit;walk;leaf {count}\nmain;walk 500\nmain 9000\n")
    result = diff("--sort", "total", folder / "a", folder / "b")["by_name"]
    walk = result["walk"]["total"]["weight"]
    assert (walk["before"], walk["after"], walk["significant"]) == (1500, 3500, True)
    assert not result["walk"]["weight"]["significant"] and "visit" in result
    assert "visit" not in diff(folder / "a", folder / "b")["by_name"]


def test_by_thread_sums_those_of_one_name(folder):
    def side(name, count):
        epoch = Epoch().module()
        for serial, (title, times) in enumerate([("io", 500), ("pool", count), ("pool", count)], 1):
            epoch.thread(serial=serial, tid=serial, name=title).sample(1, times=times)
        return save(folder, epoch.end().chunk(), name=name)
    result = diff("--by", "thread", side("a.xag", 200), side("b.xag", 400))
    assert result["changed"] == {"pool"}
    assert result["by_name"]["pool"]["weight"]["after"] == 800 * PERIOD


def test_by_one_label_has_a_row_for_each_of_its_values(folder):
    def side(name, count):
        epoch = started().sample(1, times=300).labels(1, step="parse", host="a")
        epoch.sample(1, times=500).labels(2, step="link", host="a").sample(1, times=count)
        return save(folder, epoch.end().chunk(), name=name)
    sides = side("a.xag", 200), side("b.xag", 400)
    result = diff("--by", "label=step", *sides)
    assert set(result["by_name"]) == {"step=parse", "step=link", "[no label]"}
    assert result["changed"] == {"step=link"} and "No sample has" not in result["said"]
    assert "No sample has the label 'stp'" in diff("--by", "label=stp", *sides)["said"]


def test_markdown_keeps_names_as_text(folder):
    require("cmark-gfm")
    name = "operator|(``<img>`, *a*)"
    before, after = pair(folder, {**BEFORE, name: 900}, BEFORE)
    after = after.rename(folder / "<b>[x](y)@team")
    xagent("diff", "--fail-above", 5, "-o", folder / "out.md", before, after, status=3)
    page = run(["cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", folder / "out.md"]).stdout
    assert page.count("<code>operator|(``&lt;img&gt;`, *a*)</code>") == 2
    assert page.count("<td") == 4 * 5 and "<strong>FAIL</strong>" in page
    assert not re.search("<(img|b|a|em)[ >]|@team", page)


def test_diff_warns_only_of_what_info_shows(folder):
    whole = written(folder, "whole.xag", [1] * 200)
    cut = save(folder, started().sample(1, times=200).chunk(), name="cut.xag")
    brief = started().sample(1, times=20).sample(1, state=3, weight=5 * PERIOD)
    brief = save(folder, brief.end().chunk(), name="brief.xag")
    assert "Warning" not in xagent("diff", brief, brief).stdout
    relayed = [note.removeprefix(f"{cut}: ") for note in diff(whole, cut)["notes"]
               if note.startswith(str(cut))]
    shown = " ".join(xagent("info", cut).stdout.split())
    assert relayed and all(note in shown for note in relayed)


def test_runs_that_recorded_different_events_are_not_compared_in_silence(folder):
    for events in ("wall", "all"):
        run([stage() / "xagent", "record", "-e", events, "-o", folder / events, "sleep", 0.05])
    said = diff(folder / "wall", folder / "all")["said"]
    assert "recorded wall, but" in said and "recorded cpu,wall,alloc,lock" in said
    assert "same -e" not in diff("-e", "wall", folder / "all", folder / "all")["said"]


def test_rates_may_differ_by_total_too(folder):
    slow = written(folder, "slow.xag", shuffled({1: 300, 2: 200}))
    fast = written(folder, "fast.xag", shuffled({1: 3000, 2: 2000}), period=PERIOD // 10, hz=10000)
    assert diff("--sort", "total", "--fail-above", 0, slow, fast)["verdict"] == "PASS"
