"""diff, on folded text and written recordings whose truth is known, and on real runs."""
import json
import random

import pytest

import xag
from support import Recording, record, run, stage, xagent
from xag import PERIOD, Epoch, save, started

BASE = {"parse": 50_000, "render": 30_000, "hash": 19_900, "tiny": 100}


def folded(path, counts, scale=1):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"app;main;{name} {round(count * scale)}\n"
                            for name, count in counts.items()))
    return path


def pair(folder, after, before=BASE, scale=1):
    return folded(folder / "a.folded", before, scale), folded(folder / "b.folded", after, scale)


def runs(folder, profiles):
    for number, counts in enumerate(profiles):
        folded(folder / f"{number}.folded", counts)
    return folder


def written(folder, name, addresses, *, period=PERIOD, build=1, **facts):
    """A recording with a sample at each of these addresses in turn."""
    epoch = Epoch(**facts).module(build_id=bytes([build]) * 20).thread(period=period)
    for address in addresses:
        epoch.sample(address)
    return save(folder, epoch.end().chunk(), name=name)


def shuffled(counts, seed=1):
    addresses = [address for address, count in counts.items() for _ in range(count)]
    random.Random(seed).shuffle(addresses)
    return addresses


def diff(*arguments, **options):
    result = json.loads(xagent("diff", "--json", *arguments, **options).stdout)
    result["by_name"] = {row["name"]: row for row in result["rows"]}
    result["flagged"] = {row["name"] for row in result["rows"] if row["significant"]}
    result["changed"] = {row["name"] for row in result["rows"]
                         if row["weight"] and row["weight"]["significant"]}
    result["said"] = " ".join(result["notes"])
    return result


def test_a_change_has_its_shares_and_the_textbook_interval(folder):
    result = diff(*pair(folder, {**BASE, "parse": 48_500, "hash": 21_400}))
    row = result["by_name"]["hash"]
    assert result["flagged"] == {"parse", "hash"}
    assert (row["before"], row["after"]) == pytest.approx((0.199, 0.214))
    margin = 2.734 * ((0.199 * 0.801 + 0.214 * 0.786) / 1e5) ** 0.5  # 2.5% over four functions
    assert (row["low"], row["high"]) == pytest.approx((0.015 - margin, 0.015 + margin), abs=3e-5)
    assert (row["weight"]["before"], row["weight"]["after"]) == (19_900, 21_400)


def test_functions_on_one_side_only(folder):
    files = pair(folder, {"parse": 50_000, "render": 30_000, "crc": 20_000, "stray": 1})
    result = diff(*files)
    assert result["flagged"] == {"hash", "crc", "tiny"}
    assert result["by_name"]["crc"]["before"] == result["by_name"]["hash"]["after"] == 0
    assert "crc is new" in xagent("diff", "--fail-above", 50, *files, status=3).stderr


def test_the_data_that_is_asked_for_resolves_the_change(folder):
    before, after = {"f": 500, "g": 9500}, {"f": 540, "g": 9460}
    files = pair(folder, after, before)
    factor = diff(*files)["by_name"]["f"]["more_data"]
    assert f"about {factor} times" in " ".join(xagent("diff", "--share", *files).stdout.split())
    assert "f" in diff(*pair(folder, after, before, factor))["flagged"]
    assert not diff(*pair(folder, after, before, factor // 3))["flagged"]


@pytest.mark.parametrize("period", [100_000, 1_000_000, 10_101_010])
def test_folded_values_are_counts_unless_a_period_is_given(folder, period):
    files = pair(folder, {"f": 521, "g": 479}, {"f": 499, "g": 501}, period)
    result = diff("--period", period, *files)
    assert (result["before"]["samples"], result["unit"]) == (1000, "nanoseconds")
    assert not result["flagged"] and "--period" not in result["said"]
    result = diff(*files)
    assert (result["before"]["samples"], result["unit"]) == (1000 * period, "count")
    assert "If they are nanoseconds" in result["said"]
    assert "nanoseconds" not in diff(*pair(folder, BASE))["said"]


def test_folded_text_of_the_default_rate_needs_no_period(folder):
    period = 1_001_001
    files = pair(folder, {"f": 521, "g": 479, "h": 3.3, "f;[kernel]": 15.9, "g;[kernel]": 0.4},
                 {"f": 479, "g": 521, "h": 3.3, "f;[kernel]": 6.9}, period)
    result = diff("--fail-above", 5, *files)
    assert (result["unit"], result["verdict"]) == ("nanoseconds", "PASS")
    assert result["before"]["samples"] == 1010
    assert diff("--period", 1, *files)["unit"] == "count"
    recording = written(folder, "b.xag", shuffled({1: 300, 2: 200}), period=period, hz=999)
    xagent("convert", recording, "-o", folder / "b.folded")
    assert diff("--fail-above", 5, folder / "b.folded", recording)["verdict"] == "PASS"


def test_times_and_counts_compare_by_share_alone(folder):
    files = (folded(folder / "a.folded", {"m+0x1": 300, "m+0x2": 200}),
             written(folder, "b.xag", shuffled({1: 3000, 2: 2000})))
    result = diff(*files)
    assert result["total"] is None and not result["flagged"]
    assert "60.00%  60.00%" in xagent("diff", *files).stdout
    assert "--period" in xagent("diff", "--fail-above", 5, *files, status=1).stderr


def test_with_repeats_the_spread_between_runs_counts(folder):
    def side(name, shifts):
        return runs(folder / name, [{"f": 30_000 + by, "g": 70_000 - by} for by in shifts])
    steady = side("steady", [0, 100, -100, 50, -50])
    moved = side("moved", [2000, 2100, 1900, 2050, 1950])
    unsteady = side("unsteady", [-4000, 8000, 2000, 6000, -2000])
    assert diff(steady, moved)["flagged"] == {"f", "g"}
    assert not diff(steady, unsteady)["flagged"]
    assert diff(steady, moved / "0.folded")["flagged"] == {"f", "g"}
    assert not diff(steady / "0.folded", unsteady)["flagged"]


def test_runs_that_agree_exactly_prove_no_more_than_their_samples(folder):
    assert not diff(runs(folder / "a", [{"f": 50, "g": 50}] * 5),
                    runs(folder / "b", [{"f": 52, "g": 48}] * 5))["flagged"]


@pytest.mark.parametrize("changes, limit, status", [
    ({}, 0, 0),
    ({name: count * 1.1 for name, count in BASE.items()}, 5, 3),
    ({name: count * 1.1 for name, count in BASE.items()}, 15, 0),
    ({name: count * 0.5 for name, count in BASE.items()}, 5, 0),
    ({"hash": 23_000}, 10, 3),
    ({"hash": 23_000}, 20, 0),
    ({"tiny": 300}, 5, 0),
    ({"parse": 20_000}, 5, 0),
])
def test_fail_above(folder, changes, limit, status):
    files = pair(folder, {**BASE, **changes})
    result = xagent("diff", "--fail-above", limit, *files, status=status)
    assert ("regression:" in result.stderr) == (status == 3)
    assert result.stdout.splitlines()[-1].startswith("FAIL: " if status else "PASS: ")


def test_a_uniform_slowdown_changes_no_share_and_is_caught(folder):
    before = written(folder, "a.xag", shuffled({1: 300, 2: 200}))
    after = written(folder, "b.xag", shuffled({1: 330, 2: 220}))
    result = diff("--fail-above", 5, before, after, status=3)
    assert result["total"]["regression"] and not result["flagged"]
    assert "One run a side" in result["said"]
    assert "may have grown" in xagent("diff", "--fail-above=5", "--noise=10", before, after).stderr


def test_different_rates_are_fine_and_different_events_are_not(folder):
    slow = written(folder, "slow.xag", shuffled({1: 300, 2: 200}))
    fast = written(folder, "fast.xag", shuffled({1: 3000, 2: 2000}), period=PERIOD // 10, hz=10000)
    result = diff("--fail-above", 0, slow, fast)
    assert not result["flagged"] and result["total"]["before"] == result["total"]["after"]
    faults = written(folder, "faults.xag", [1, 2], event="page-faults")
    error = xagent("diff", slow, faults, status=1).stderr
    assert "different events" in error and "page-faults" in error


def test_a_few_heavy_samples_count_as_few(folder):
    def side(name, heavy):
        epoch = started().sample(1, times=10_000)
        epoch.sample(1, state=xag.KERNEL, weight=100 * PERIOD, times=heavy)
        return save(folder, epoch.end().chunk(), name=name)
    assert not diff(side("a.xag", 10), side("b.xag", 16))["flagged"]
    assert "[kernel]" in diff(folder / "a.xag", side("c.xag", 60))["flagged"]


def test_no_more_data_is_asked_for_what_is_never_marked(folder):
    files = pair(folder, {**BASE, "[unsampled]": 900}, {**BASE, "[unsampled]": 100})
    assert diff(*files)["by_name"]["[unsampled]"]["more_data"] is None


def test_no_longer_run_is_asked_for_a_change_within_the_assumed_noise(folder):
    files = pair(folder, {**BASE, "parse": 50_500})
    assert diff(*files)["by_name"]["parse"]["weight"]["more_data"] is None
    assert diff("--noise", 0, *files)["by_name"]["parse"]["weight"]["more_data"] > 1


def test_rotated_pieces_are_one_run(folder):
    for number in range(3):
        for stem, image in (("first", 1), ("second", 2)):
            written(folder, f"{stem}.00000{number + 1}.xag", [1] * 10, image=image, epoch=number)
    for pid in (123456, 123457):
        written(folder, f"app.{pid}.xag", [1] * 30)
    result = diff(folder, folder)
    assert (result["before"]["runs"], result["total"]["before"]) == (4, 30 * PERIOD)


@pytest.mark.parametrize("numbers, count", [
    ("099999 100000", 1), ("123456 123457", 1), ("999999 1000000", 1),
    ("000000 000001", 2), ("0000001 0000002", 2), ("00001 00002", 2)])
def test_pieces_are_named_as_the_agent_names_them(folder, numbers, count):
    for epoch, number in enumerate(numbers.split(), 7):
        written(folder, f"app.{number}.xag", [1] * 10, epoch=epoch)
    assert diff(folder, folder)["before"]["runs"] == count


def test_runs_that_are_named_for_their_times_stay_apart(folder):
    for number in ("095800", "100100", "100400"):
        written(folder, f"app.{number}.xag", [1] * 10)
    assert diff(folder, folder)["before"]["runs"] == 3


def test_addresses_of_a_rebuilt_binary_are_compared_as_a_whole(folder):
    before = written(folder, "a.xag", shuffled({1: 300, 2: 200}))
    after = written(folder, "b.xag", shuffled({17: 300, 18: 200}), build=2)
    result = diff("--fail-above", 1, before, after)
    assert list(result["by_name"]) == ["[unnamed in m]"] and "cannot be matched" in result["said"]
    texts = pair(folder, {"m+0x11": 500}, {"m+0x1": 500})
    assert "cannot be matched" in diff(*texts)["said"]


def test_filters_apply_to_both_sides(folder):
    files = pair(folder, {**BASE, "parse": 90_000})
    result = diff("--ignore", "parse", *files)
    assert "parse" not in result["by_name"] and not result["flagged"]
    assert "No samples pass" in xagent("diff", "--focus", "absent", *files, status=1).stderr


@pytest.mark.parametrize("scale", [1, 1_001_001])
def test_text_fits_80_columns_and_names_stay_text(folder, scale):
    name = "\x1b[31m</script>" + "long_" * 30
    files = pair(folder, {**BASE, name: 9000}, scale=scale)
    for options, figure, tag in (([], " new ", "long_"), (["--share"], "8.26%", "(new)")):
        text = xagent("diff", *options, *files, env={"COLUMNS": 80}).stdout
        assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text
        assert any(figure in line and "*" in line and line.endswith(tag)
                   for line in text.splitlines())


def test_wrong_usage_and_missing_input(folder):
    before, after = pair(folder, BASE)
    for arguments in ([before], ["-", "-"], ["--fail-above", "-1", before, after],
                      ["--by", "lock", before, after], ["--sort", "name", before, after],
                      ["--by", "module", "-f", "svg", before, after]):
        xagent("diff", *arguments, status=2)
    assert "absent" in xagent("diff", before, folder / "absent", status=1).stderr


def test_real_runs_match_by_name_across_a_rebuild(folder):
    source = folder / "app.c"
    source.write_text("""
        #include <time.h>
        #define BURN(name) __attribute__((noipa)) void name(long until) { \\
            while (clock() < until) for (volatile int i = 0; i < 100000; i++); }
        BURN(steady) BURN(growing)
        int main(void) { steady(150000); growing(UNTIL); }
    """)

    def build_and_record(name, *flags):
        run(["gcc", "-g", "-Wl,--build-id", *flags, source, "-o", folder / "app"])
        settings = {"output": folder / name, "hz": 4000}
        return record(folder, [folder / "app"], settings=settings).path
    before = build_and_record("a.xag", "-O1", "-DUNTIL=200000")
    xagent("pack", before, "-o", folder / "packed.xag")
    after = build_and_record("b.xag", "-O2", "-falign-functions=4096", "-DUNTIL=450000")
    result = diff("--fail-above", 100, folder / "packed.xag", after, status=3)
    growing, steady = (result["by_name"][name]["weight"] for name in ("growing", "steady"))
    growth = growing["after"] - growing["before"]
    assert growing["regression"] and growing["low"] < 1.2 * 250e6 and growing["high"] > 0.8 * 250e6
    assert growth == pytest.approx(250e6, rel=0.3)
    assert steady["before"] > 0 and not steady["regression"]
    overwritten = diff(before, after)
    assert "[all of app]" in overwritten["by_name"] and "xagent pack" in overwritten["said"]


def test_folded_output_has_as_many_samples_as_its_recording(folder):
    path = record(folder, [stage() / "programs/hundred", 5, 0.4], settings={"hz": 250}).path
    xagent("convert", path, "-o", folder / "a.folded")
    result = diff("--period", 4_000_000, path, folder / "a.folded")
    assert 0.3 < result["after"]["samples"] / Recording(path).info["samples"] < 2
    assert result["total"]["before"] == result["total"]["after"] and not result["flagged"]
