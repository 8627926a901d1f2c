"""--time by the clock and from the end, and --timeline. Runs start on 2023-11-14 22:13:20 UTC."""
import json
import re

import pytest

import xag
from support import BUILD, run, xagent
from xag import PERIOD, save, started

SECOND = 10**9
HOUR = 3600
UTC = "UTC0"
# Its clocks go back from 00:00 to 23:00 on that night, at 23:00 UTC.
SET_BACK = "AAA0BBB,J1/0,J318/24"


def command(*arguments, zone=UTC, **options):
    return xagent(*arguments, env={"TZ": zone}, **options)


def report(*arguments, **options):
    return json.loads(command("report", "--json", *arguments, **options).stdout)


def at_seconds(folder, *seconds):
    """The samples weigh 1, 2, 4 and so on, so a total says which of them it holds."""
    epoch = started()
    for index, second in enumerate(seconds):
        epoch.sample(1, weight=1 << index, step_us=round(second * 10**6) - epoch.time_us)
    return save(folder, epoch.end(at_us=epoch.time_us).chunk())


@pytest.mark.parametrize("time, zone, total", [
    ("22:13:21..22:13:23", UTC, 6), ("22:13:21.6..22:13:22,75", UTC, 4), ("22:13:22..", UTC, 28),
    ("..22:13:22", UTC, 3), ("22:00..", UTC, 31), ("03:43:21..03:43:23", "IST-5:30", 6),
    ("22:13:21Z..22:13:23", "IST-5:30", 6), ("2023-11-14 22:13:21 UTC..-3601s", "EST5", 14),
    ("2023-11-15..", UTC, 16), ("23:59..00:30", UTC, 16), ("00:10..00:20", UTC, 16),
    ("23:59..2023-11-15T00:30", UTC, 16), ("-30s..", UTC, 16), ("-5h..", UTC, 31),
    ("..-1m", UTC, 15), ("-7199s..-1h", UTC, 14), ("2..22:13:23", UTC, 4), ("1-3", UTC, 6),
])
def test_ranges_by_the_clock_and_from_the_end(folder, time, zone, total):
    path = at_seconds(folder, 0.5, 1.5, 2.5, 60, 2 * HOUR)
    assert report("--time", time, path, zone=zone)["total"] == total


@pytest.mark.parametrize("time", ["22:13:23..22:13:21", "25:00..", "2023-02-30T10:00..", "-1s..-2s",
                                  "22:13:21", "2023-11-15..2023-11-14", "22:13x..", "--3.."])
def test_a_malformed_or_backward_range_is_wrong_usage(time):
    assert f"--time '{time}' " in command("report", "--time", time, "x", status=2).stderr


@pytest.mark.parametrize("time, status", [("14:03..14:04", 1), ("22:14..", 1), ("..22:13", 1),
                                          ("..-1m", 1), ("5..6", 0)])
def test_a_range_outside_says_what_the_recording_spans(folder, time, status):
    said = command("report", "--time", time, at_seconds(folder, 1, 3), status=status).stderr
    assert "2023-11-14T22:13:20.000..2023-11-14T22:13:23.000" in said and "0.000..3.000" in said


@pytest.mark.parametrize("zone, later, time, choices", [
    (UTC, 24 * HOUR, "22:20..22:21", ["2023-11-14T22:20:00", "2023-11-15T22:20:00"]),
    (SET_BACK, HOUR, "23:20..23:21", ["2023-11-14T23:20:00+0100", "2023-11-14T23:20:00+0000"]),
])
def test_a_time_that_came_twice_is_refused_with_both_spellings(folder, zone, later, time, choices):
    path = at_seconds(folder, 430, later + 430, later + 600)
    for ambiguous in (time, time[:7]):
        said = command("report", "--time", ambiguous, path, zone=zone, status=1).stderr
        assert re.search(r"at (\S+) or at (\S+)\.", said).groups() == tuple(choices)
    assert [report("--time", choice + time[5:], path, zone=zone)["total"]
            for choice in choices] == [1, 2]
    rows = report("--timeline", path, zone=zone)["timeline"]
    first, second, *_ = (row for row in rows if row["total"] > 0)
    for row in (first, second):
        assert report("--time", row["time"], path, zone=zone)["total"] == row["total"]


def test_the_last_pieces_of_a_rotating_recording_have_their_own_span(folder):
    for number in (7, 8):
        piece = xag.Epoch(1, number).module().thread(time_us=number * 60 * 10**6)
        piece.sample(number, step_us=10**6, times=59).end(xag.ROTATED, (number + 1) * 60 * 10**6)
        save(folder, piece.chunk(), name=f"app.00000{number}.xag")
    assert report("--time", "-10.5s..", folder)["total"] == 10 * PERIOD
    assert report("--time", "22:21:15..22:21:25", folder)["total"] == 9 * PERIOD
    assert "22:20:21.000..2023-11-14T22:22:20.000" in command(
        "info", "--time", "22:14..22:15", folder, status=1).stderr
    rows = report("--timeline", folder)["timeline"]
    assert (rows[0]["time"], rows[-1]["function"]) == ("22:20:21..22:20:25", "m+0x8")


def test_every_command_takes_such_a_range_even_from_a_pipe(folder):
    path = at_seconds(folder, 1, 2, 3)
    assert json.loads(command("info", "--json", "--time=-1.5s..", path).stdout)["total"] == 6
    assert command("convert", "--format=folded", "--time=22:13:22..", path).stdout.endswith(" 6\n")
    assert "holds no part" in command("diff", "--time=10:00..11:00", path, path, status=1).stderr
    piped = run(["sh", "-c", 'cat "$1" | "$0" report --json --time -1.5s.. -', BUILD / "xagent",
                 path])
    assert json.loads(piped.stdout)["total"] == 6
    (folder / "a.folded").write_text("a;b 1\n")
    for option in ("--timeline", "--time=-1s.."):
        assert "no times" in command("report", option, folder / "a.folded", status=1).stderr


def recording_of(event):
    """Weight 3 s lies in the first three seconds, and 1 s in the last of ten."""
    if event in ("alloc", "live"):
        return xag.heap().block(1, 3 * SECOND, 1, at_us=10**6).block(2, SECOND, 2, at_us=9_500_000)
    if event == "lock":
        epoch = xag.locks().lock(xag.WAITER, (2, 8), 3 * 10**6, 1, at_us=3 * 10**6)
        return epoch.lock(xag.WAITER, (2, 8), 10**6, 2, at_us=10**7)
    epoch = started(event="wall").sample(1, state=xag.OFF_CPU, weight=3 * SECOND, step_us=3 * 10**6)
    return epoch.sample(2, state=xag.OFF_CPU, weight=SECOND, step_us=7 * 10**6)


@pytest.mark.parametrize("event", ["wall", "wait", "alloc", "live", "lock"])
def test_every_event_has_ranges_and_a_timeline_that_agree(folder, event):
    path = save(folder, recording_of(event).end(at_us=10**7).chunk())
    assert report("-e", event, "--time", "-2s..", path)["total"] == SECOND
    assert report("-e", event, "--time", "..22:13:25", path)["total"] == 3 * SECOND
    rows = report("-e", event, "--timeline", "-n", 10, path)["timeline"]
    early = [0, 3, 0] if event in ("alloc", "live") else [1, 1, 1]
    assert [row["total"] / SECOND for row in rows] == early + [0] * 6 + [1]


def test_the_timeline_shows_a_brief_spike_in_a_long_run_and_follows_filters(folder):
    epoch = started().sample(1, step_us=10**6, times=HOUR, weight=100 * PERIOD)
    epoch.thread(2, "worker", tid=101, time_us=1000 * 10**6).sample(2, times=3999)
    path = save(folder, epoch.end().chunk())
    text = command("report", "--timeline", path).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert re.search(r"22:30:00\.\.22:32:00 +16.0 s +0.13 +#+-{8,} +m\+0x1\n", text)
    spike = re.search(r"Highest load: --time (\S+)", text)[1]
    rows = {row["name"]: row["self"] for row in report("--time", spike, path)["rows"]}
    assert rows["m+0x2"] > 3500 * PERIOD and rows["m+0x1"] <= 600 * PERIOD
    for option in ("--thread=worker", "--focus=0x2"):
        assert [(row["time"], row["total"], row["function"])
                for row in report("--timeline", option, path)["timeline"] if row["total"]] == [
            ("22:30:00..22:32:00", 3999 * PERIOD, "m+0x2")]


def test_a_timeline_with_too_many_cells_widens_its_slices_and_loses_nothing(folder):
    epoch = started(event="wall")
    for serial in range(1, 41):
        epoch.thread(serial, tid=serial).sample(1, state=xag.OFF_CPU, step_us=HOUR * 10**6,
                                                weight=HOUR * SECOND)
    rows = report("--timeline", "-e", "wait", save(folder, epoch.end().chunk()))["timeline"]
    assert sum(row["total"] for row in rows) == 40 * HOUR * SECOND
    for row in rows:
        assert row["total"] == pytest.approx(40 * (row["until_ns"] - row["from_ns"]), rel=1e-6)
