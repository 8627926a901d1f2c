"""Known answers for time: each program's own clock against its profile."""
import math
import os
import time

import pytest

from support import perf_is_allowed, record, stage, xagent

DENIALS = [None, "eperm", "enosys", "kill"]
HRTIMER = {"clock": "hrtimer"}
CLOCK_MONOTONIC_COARSE = 6
TICK_NS = round(time.clock_getres(CLOCK_MONOTONIC_COARSE) * 1e9)


def need_perf():
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")


def printed(recording):
    rows = (line.split() for line in recording.result.stdout.splitlines())
    return {name: [float(number) for number in numbers] for name, *numbers in rows}


def sampled(truth_ns, period_ns=1e6):
    """The truth, within four standard deviations of the number of samples that it is due."""
    return pytest.approx(truth_ns, abs=4 * math.sqrt(truth_ns * period_ns))


def warns_of_lockstep(recording):
    return any("in step with the kernel's tick" in note for note in recording.info["notes"])


def shares(folder, seconds, **options):
    return record(folder, [stage() / "workloads/shares", seconds], **options)


@pytest.mark.parametrize("deny", DENIALS)
def test_each_function_gets_the_time_that_it_used(folder, deny):
    # What follows a thread's last sample has no stack, and on a shared CPU the tick can miss a
    # thread for tens of milliseconds. So the run is long, and the inner function has more room.
    recording = shares(folder, 3, deny=deny)
    for name, (truth,) in printed(recording).items():
        assert recording.weight(name) == pytest.approx(truth, rel=0.05)
        assert recording.weight(name, "burn") >= 0.85 * truth
    info = recording.info
    assert info["threads"] == 3 and info["lost_samples"] == 0
    assert info["total"] == pytest.approx(recording.charged_ns, rel=0.03)
    assert info["cpu_ns"] == pytest.approx(recording.charged_ns, rel=0.03)
    assert info["unsampled"] < 0.05 * info["total"] and not warns_of_lockstep(recording)
    assert info["clock"] == ("perf" if deny is None and perf_is_allowed() else "timer")
    if deny is not None:
        assert any("seccomp filter denies" in note for note in info["notes"])
        assert recording.result.stderr.count("xagent:") <= 1


@pytest.mark.parametrize("hz", [999, 4000])
def test_perf_gives_the_asked_rate(folder, hz):
    need_perf()
    recording = shares(folder, 1, settings={"hz": hz})
    assert recording.info["samples"] >= 0.95 * hz
    assert 0.95 * hz <= recording.info["achieved_hz"] <= 1.1 * hz
    assert recording.result.stderr == ""


@pytest.mark.parametrize("hz", [999, 4000])
def test_hrtimer_gives_the_asked_rate_without_perf(folder, hz):
    recording = shares(folder, 1, deny="eperm", settings={"hz": hz, **HRTIMER})
    assert recording.info["clock"] == "hrtimer" and recording.info["samples"] >= 0.95 * hz
    for name, (truth,) in printed(recording).items():
        assert recording.weight(name) == pytest.approx(truth, rel=0.05)


@pytest.mark.parametrize("deny", [None, "eperm"])
def test_a_low_rate_keeps_the_total(folder, deny):
    recording = shares(folder, 1, deny=deny, settings={"hz": 49})
    # Each of the three threads may gain or lose one at either end.
    assert recording.info["samples"] == pytest.approx(49, abs=6)
    assert recording.weight() == pytest.approx(1e9, rel=0.06)


def phases(folder, runs, **options):
    """Its profile, and its summed (CPU, wall) times. A tick is coarse, so timers need more runs."""
    recording = record(folder, ["sh", "-c", f"{stage()}/workloads/phases;" * runs], **options)
    truth = {}
    for name, *times in (line.split() for line in recording.result.stdout.splitlines()):
        truth[name] = [a + float(b) for a, b in zip(truth.get(name, [0, 0]), times)]
    return recording, truth


@pytest.mark.parametrize("runs, options", [
    (3, {}), (4, {"deny": "eperm"}), (3, {"deny": "eperm", "settings": HRTIMER}),
], ids=["default", "timer", "hrtimer"])
def test_system_time_lies_under_its_caller_and_sleep_is_free(folder, runs, options):
    recording, truth = phases(folder, runs, **options)
    for name in ("in_user", "in_kernel"):
        assert recording.weight(name) == pytest.approx(truth[name][0], rel=0.1)
    assert recording.weight("in_kernel", "[kernel]") >= 0.9 * recording.weight("in_kernel")
    assert recording.weight("in_user", "[kernel]") <= 0.1 * recording.weight("in_user")
    assert recording.weight("in_sleep") <= 0.05 * truth["in_sleep"][1]
    assert recording.weight() == pytest.approx(recording.charged_ns, rel=0.03)
    assert recording.info["kernel_is_estimate"]


def test_hrtimer_does_not_charge_the_places_where_threads_are_preempted(folder):
    recording = record(folder, [stage() / "programs/cheap_calls"], settings=HRTIMER)
    (truth,) = printed(recording)["call_cheaply"]
    assert recording.weight("call_cheaply") == sampled(truth)
    assert recording.info["achieved_hz"] >= 0.95 * 999


GRIDS = {"hrtimer": HRTIMER, "wall": {"event": "wall"}, "both": {"event": "cpu,wall", **HRTIMER}}


def check_halves(folder, arguments, period_ns, **settings):
    recording = record(folder, [stage() / "programs/equal_halves", *arguments], settings=settings)
    for event in settings.get("event", "cpu").split(","):
        profile = recording.of(event)
        for name, (truth,) in printed(recording).items():
            on_cpu = profile.weight(name) - profile.off_cpu(name)
            assert on_cpu == sampled(truth, period_ns), (event, name)


@pytest.mark.parametrize("clock", [*GRIDS, "perf"])
def test_a_loop_with_the_period_of_the_clock_gets_its_true_shares(folder, clock):
    if clock == "perf":
        need_perf()
    check_halves(folder, ["timer", 1000, 200, 800], 1e6, hz=1000, **GRIDS.get(clock, {}))


@pytest.mark.parametrize("clock", GRIDS)
def test_work_after_an_unwrapped_wait_gets_its_true_shares(folder, clock):
    check_halves(folder, ["unwrapped", 12000, 1400, 120, 20], 1e6, **GRIDS[clock])


@pytest.mark.soak
@pytest.mark.parametrize("clock", GRIDS)
def test_work_after_long_unwrapped_waits_gets_its_true_shares_from_the_tick(folder, clock):
    check_halves(folder, ["unwrapped", 40000, 1400, 600, 20], TICK_NS, **GRIDS[clock])


def on_timer(folder, *arguments):
    return record(folder, [stage() / "programs/equal_halves", *arguments],
                  settings={"clock": "timer"})


@pytest.mark.parametrize("ticks", [2, pytest.param(1, marks=pytest.mark.soak)])
def test_a_loop_in_step_with_the_tick_gets_true_shares_or_a_warning(folder, ticks):
    period_us = ticks * TICK_NS // 1000
    recording = on_timer(folder, "timer", period_us, period_us // 6, 520 // ticks)
    # On a busy CPU the loop is often late, and so no longer in step.
    assert warns_of_lockstep(recording) or all(
        recording.weight(name) == sampled(truth, TICK_NS)
        for name, (truth,) in printed(recording).items())


def test_a_loop_out_of_step_with_the_tick_gets_no_warning(folder):
    assert not warns_of_lockstep(on_timer(folder, "timer", 4700, 900, 480))


@pytest.mark.parametrize("event", ["cpu", "cpu,wall"])
def test_hrtimer_charges_short_threads_no_more_than_they_used(folder, event):
    recording = record(folder, [stage() / "programs/contenders"],
                       settings={"event": event, **HRTIMER})
    assert recording.weight() == pytest.approx(recording.info["cpu_ns"], rel=0.02)
    assert recording.weight() <= 1.02 * recording.charged_ns


def test_wall_time_covers_work_and_sleep(folder):
    recording, truth = phases(folder, 1, deny="eperm", settings={"event": "wall"})
    for name, (_, wall) in truth.items():
        assert recording.weight(name) == pytest.approx(wall, rel=0.1)
    assert recording.off_cpu("in_sleep") >= 0.95 * recording.weight("in_sleep")
    for name in ("in_user", "in_kernel"):
        on_cpu = recording.weight(name) - recording.off_cpu(name)
        assert on_cpu == pytest.approx(truth[name][0], rel=0.25)


def test_threads_that_never_wake_have_their_wall_time_and_stacks(folder):
    recording = record(folder, [stage() / "programs/idle_threads", 40, 500],
                       settings={"event": "wall"})
    each = recording.weight("main")
    for way in ("in_sleep", "in_condition", "in_read", "in_mutex"):
        assert recording.off_cpu(way) == pytest.approx(10 * each, rel=0.15)
    assert recording.info["truncated_stacks"] == 0
    assert xagent("info", recording.path).stdout.count("dreamer") > 0
    assert recording.info["samples"] < 40 * 30, "sleepers were woken at the full rate"


def test_one_wait_after_another_keeps_its_own_time(folder):
    recording = record(folder, [stage() / "programs/waits_in_turn"], settings={"event": "wall"})
    for name, (truth,) in printed(recording).items():
        assert recording.weight(name) == pytest.approx(truth, rel=0.15)


def test_kernel_frames_are_added_with_privilege(folder):
    need_perf()
    if os.geteuid() != 0:
        pytest.skip("not running as root")
    recording, truth = phases(folder, 1, unprivileged=False, settings={"kernel": 1})
    for name in ("in_user", "in_kernel"):
        assert recording.weight(name) == pytest.approx(truth[name][0], rel=0.1)
    # The way into the kernel and out of it, about 7%, lies outside vfs_read.
    assert recording.weight("in_kernel", "vfs_read") >= 0.75 * recording.weight("in_kernel")
    assert recording.weight("in_user", "vfs_read") == 0


@pytest.mark.parametrize("deny", [None, "eperm"])
def test_ten_thousand_short_threads_are_seen_and_leak_nothing(folder, deny):
    recording = record(folder, [stage() / "programs/short_threads"], deny=deny)
    spun, used, growth_kib, ticks = map(int, recording.result.stdout.split())
    assert recording.weight() == pytest.approx(used, rel=0.1)
    assert recording.weight("brief_work") >= 0.9 * spun
    # On a busy machine threads start just after a tick, and few live to see the next. Each
    # that does is sampled, but for the skew between one CPU's tick and the clock that counts them.
    assert recording.weight("spin_marker") >= ticks / 2 * 1e9 / recording.info["requested_hz"]
    assert growth_kib < 2048 and recording.info["threads"] == 10001


def test_the_start_of_a_short_thread_weighs_as_much_as_its_end(folder):
    need_perf()
    recording = record(folder, [stage() / "programs/halves", 1000, 800])
    if any("locked memory" in note for note in recording.info["notes"]):
        pytest.skip("ulimit -l is too low for a thousand perf events")
    halves = [recording.weight(name) for name in ("first_half", "second_half")]
    assert halves[0] / sum(halves) == pytest.approx(0.5, abs=0.1)
    assert sum(halves) == sampled(int(recording.result.stdout))


def test_time_before_a_long_sleep_counts_once(folder):
    recording = record(folder, [stage() / "programs/nappers"], settings={"hz": 200})
    assert recording.weight() == pytest.approx(recording.charged_ns, rel=0.03)


def test_short_processes_add_up_to_what_the_kernel_charged(folder):
    script = f"i=0; while [ $i -lt 150 ]; do {stage()}/programs/own_time; i=$((i+1)); done"
    recording = record(folder, ["bash", "-c", script])
    # The agent's last look at a process comes after main, and before the kernel takes it down.
    until_main = sum(map(int, recording.result.stdout.split()))
    assert until_main <= recording.weight()
    assert recording.weight() <= recording.charged_ns
    assert recording.info["processes"] == 151 and recording.info["unfinished_images"] == 0


def test_threads_beyond_the_locked_memory_limit_fall_back_to_timers(folder):
    need_perf()
    with open("/proc/sys/kernel/perf_event_mlock_kb") as file:
        pages = int(file.read()) * 1024 // os.sysconf("SC_PAGESIZE") * os.cpu_count()
    if pages > 2000:
        pytest.skip("using up this machine's allowance would take too many threads")
    command = f"ulimit -l 0; exec {stage()}/programs/idle_threads {pages + 20} 1"
    recording = record(folder, ["bash", "-c", command])
    assert any("locked memory" in note for note in recording.info["notes"])
