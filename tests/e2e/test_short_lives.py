"""Short threads and processes do without a perf event, and keep their true shares."""
import os
import re
import subprocess

import pytest

from support import BUILD, Recording, preloaded, record, run, stage, xagent
from test_clocks import TICK_NS, need_perf, sampled

QUARTERS = ["first_quarter", "second_quarter", "third_quarter", "last_quarter"]
TICK_US = TICK_NS // 1000


def clocks_of(folder, command, **settings):
    """Those that its threads had in the end."""
    need_perf()
    table = xagent("info", record(folder, command, settings=settings).path).stdout
    return sorted(re.findall(r"(?m)^ +\d+ +\d+ +(timer|perf) ", table))


def test_a_program_that_ends_at_once_has_no_perf_event_unless_asked(folder):
    assert clocks_of(folder, ["true"]) == ["timer"]
    assert Recording(folder / "test.xag").info["clock"] == "timer"
    assert clocks_of(folder, ["true"], clock="perf") == ["perf"]
    assert clocks_of(folder, ["true"], hz=4000) == ["perf"]


def test_children_get_their_events_at_once(folder):
    assert clocks_of(folder, ["sh", "-c", "/bin/true; /bin/true; :"]).count("perf") >= 2


def test_a_main_thread_in_step_with_the_tick_gets_its_event_and_true_shares(folder):
    need_perf()
    command = [stage() / "programs/equal_halves", "timer", TICK_US, TICK_US // 6, 300]
    recording = record(folder, command)
    assert recording.info["clock"] == "perf"
    for name, truth in map(str.split, recording.result.stdout.splitlines()):
        assert recording.weight(name) == sampled(float(truth))


def late_starters(folder, *arguments):
    need_perf()
    recording = record(folder, [stage() / "programs/late_starters", *arguments])
    return recording, int(recording.result.stdout)


def test_a_loop_in_step_with_the_tick_is_seen_although_its_siblings_were_brief(folder):
    recording, truth = late_starters(folder, "loop", TICK_US)
    assert recording.weight("measured") == sampled(truth)


def test_threads_of_over_a_period_are_seen_among_briefer_ones(folder):
    recording, truth = late_starters(folder, "mixed", TICK_US)
    # Each thread's own clock also counts the making of its second event, which no sample sees.
    assert truth / 2 < recording.weight("measured") < 1.25 * truth


def test_the_change_to_perf_needs_no_new_timer(folder):
    recording, truth = late_starters(folder, "limited")
    assert recording.weight("measured") == sampled(truth) and recording.result.stderr == ""


def check_quarters(recording):
    weights = [recording.weight(name) for name in QUARTERS]
    for weight in weights:
        assert weight == sampled(sum(weights) / 4, TICK_NS)
    # The rest is the making of threads and of their events.
    assert sum(weights) >= 0.7 * recording.weight()
    assert recording.weight() == pytest.approx(recording.info["cpu_ns"], rel=0.02)


@pytest.mark.parametrize("arguments", [
    (1200, 1500, 1, 300), (800, 1500, 8, 300), (300, 3 * TICK_US // 2, 1, 300),
    (600, 3 * TICK_US // 4, 1, -TICK_US),
], ids=["brief", "mixed", "over a tick", "from a timer"])
def test_each_part_of_a_request_gets_its_share(folder, arguments):
    need_perf()
    check_quarters(record(folder, [stage() / "programs/requests", *arguments]))


@pytest.mark.soak  # it needs a CPU to itself
def test_most_brief_requests_do_without_perf(folder):
    need_perf()
    recording = record(folder, [stage() / "programs/requests", 2000, 1500, 1, 300])
    assert recording.info["clock"] == "timer"
    check_quarters(recording)


def test_requests_that_share_their_cpu_get_their_shares(folder):
    need_perf()
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    with subprocess.Popen([*pinned, BUILD / "tests/workloads/shares", "20"],
                          stdout=subprocess.DEVNULL) as rival:
        try:
            recording = record(folder, [*pinned, stage() / "programs/requests", 400, 2000, 1, 300])
        finally:
            rival.kill()
    check_quarters(recording)


@pytest.mark.soak  # it needs a CPU to itself
def test_the_parts_of_a_brief_program_are_not_overstated_in_the_sum_of_its_runs(folder):
    need_perf()
    runs, length_ns = 300, 3 * TICK_NS // 2
    steps = run([stage() / "programs/requests", "steps", length_ns // 1000]).stdout.strip()
    once = preloaded([stage() / "programs/requests", "once", steps], output=folder / "%p.xag")
    run(["sh", "-c", f'for i in $(seq {runs}); do "$@"; done', "sh", *once], unprivileged=True)
    paths = sorted(folder.glob("*.xag"))
    merged = Recording(paths[0], flags=paths[1:])
    weights = [merged.weight(name) for name in QUARTERS]
    # The first tick sees the first two fairly. Of the others, a part can only be [unsampled].
    truth = (weights[0] + weights[1]) / 2
    assert weights[0] == sampled(truth, TICK_NS)
    assert all(weight < truth or weight == sampled(truth, 1.5 * TICK_NS) for weight in weights)
    assert sum(weights) >= 0.6 * merged.weight()
