"""Running, ready and blocked time, and the counts of waits, against the program's own account."""
import json
from pathlib import Path

import pytest

from support import Recording, preloaded, record, require, run, stage, xagent

MS = 1e6
needs_schedstat = pytest.mark.skipif(not Path("/proc/thread-self/schedstat").exists(),
                                     reason="the kernel keeps no scheduler statistics")


def program(way):
    return [stage() / "programs/three_states", way]


def recorded(folder, way, events="wall"):
    recording = record(folder, program(way), settings={"event": events})
    return recording.of("wall"), json.loads(recording.result.stdout)


def sites(recording, call):
    report = xagent("report", "--json", "--event", "wait", "--idle", recording.path).stdout
    return [site for site in json.loads(report)["wait_sites"] if site["call"] == call]


def recorded_after(folder, preparation, command):
    """In a mount namespace, where a shell command can put other files in the kernel's place."""
    require("unshare")
    if run(["unshare", "-rm", "sh", "-c", "mount -t tmpfs none /sys"], status=None).returncode:
        pytest.skip("this user may not mount in a namespace")
    path = folder / "test.xag"
    run(["unshare", "-rm", "sh", "-ec", preparation + '; exec "$@"', "sh",
         *preloaded(command, output=path, event="wall")], cwd=folder)
    return Recording(path)


@pytest.mark.parametrize("way", ["busy", "interrupted"])
def test_a_thread_with_rivals_for_its_cpu_is_ready_and_not_blocked(folder, way):
    recording, truth = recorded(folder, way)
    away_ns = truth["elapsed"] - truth["running"]
    assert recording.weight(way) == pytest.approx(truth["elapsed"], rel=0.05)
    assert recording.weight(way, "[ready]") == pytest.approx(away_ns, rel=0.25)
    assert recording.weight(way, "[off-cpu]") <= 0.02 * away_ns


@needs_schedstat
def test_the_wait_for_a_cpu_after_a_wake_up_is_ready(folder):
    recording, truth = recorded(folder, "woken")
    margin_ns = 0.25 * truth["ready"] + 8 * MS
    assert recording.weight("nap", "[ready]") == pytest.approx(truth["ready"], abs=margin_ns)
    assert recording.weight("nap", "[off-cpu]") == pytest.approx(
        truth["elapsed"] - truth["running"] - truth["ready"], abs=margin_ns)


@needs_schedstat
def test_a_sleep_does_not_take_on_the_preemptions_before_it(folder):
    recording, _ = recorded(folder, "rested")
    assert recording.weight("nap", "[off-cpu]") >= 170 * MS


def test_threads_that_wait_for_a_cpu_at_the_end_are_ready(folder):
    recording, _ = recorded(folder, "crowd")
    assert recording.weight("rival", "[ready]") >= 0.85 * recording.weight("rival")
    assert recording.weight("rival", "[unsampled]") <= 0.02 * recording.weight("rival")


@pytest.mark.parametrize("events", ["wall", "cpu,wall"])
def test_sleeps_are_counted_and_the_longest_is_kept(folder, events):
    recording, truth = recorded(folder, "sleeps", events)
    counts = recording.of("wait", "--count")
    assert counts.weight("short_naps", "nanosleep") == 500
    assert counts.weight("long_naps", "nanosleep") == 3
    assert counts.weight("idle_reads", "read") == 0
    [site] = sites(recording, "nanosleep")
    assert (site["function"], site["waits"], site["estimated"]) == ("nap", 503, False)
    assert 149 * MS - truth["ready"] <= site["longest_ns"] <= truth["longest"]
    assert recording.weight("sleeps") == pytest.approx(truth["elapsed"], rel=0.05)


def test_short_waits_are_counted_in_few_bytes(folder):
    recording, truth = recorded(folder, "ask")
    # The kernel's count includes those of the agent's own work, a few for each write.
    slack = 10 + truth["elapsed"] / (10 * MS)
    waits = recording.of("wait", "--count").weight("ask", "read")
    assert truth["switches"] - slack <= waits <= truth["switches"]
    assert recording.weight("ask") == pytest.approx(truth["elapsed"], rel=0.05)
    assert recording.path.stat().st_size < 20_000 + 40 * truth["elapsed"] / MS


def test_a_wait_outside_the_wrappers_is_an_estimate(folder):
    recording, _ = recorded(folder, "locks")
    [wrapped] = sites(recording, "flock")
    assert (wrapped["waits"], wrapped["estimated"]) == (1, False)
    [unwrapped] = sites(recording, "pthread_mutex_lock")
    assert unwrapped["estimated"] and 1 <= unwrapped["waits"] <= 3


def test_missing_scheduler_statistics_are_admitted(folder):
    recording = recorded_after(folder, "mount -t tmpfs none /proc/$$/task", program("woken"))
    assert "scheduler statistics" in xagent("info", recording.path).stdout
    assert recording.of("wait", "--count").weight("nanosleep") == 60


@pytest.mark.parametrize("group, folder_name, limit, time", [
    ("0::/pod/app", "pod", "cpu.max", "throttled_usec 70000"),
    ("3:cpu,cpuacct:/docker/app", "cpu", "cpu.cfs_quota_us", "throttled_time 70000000"),
])
def test_throttling_is_read_from_the_control_group(folder, group, folder_name, limit, time):
    place = f"/sys/fs/cgroup/{folder_name}"
    preparation = (f"mount -t tmpfs none /sys; mkdir -p {place}; echo 50000 >{place}/{limit}; "
                   f"printf 'nr_periods 5\\nnr_throttled 1\\n' >{place}/cpu.stat; "
                   f"echo {group} >groups; mount --bind groups /proc/$$/cgroup")
    change = f"printf 'nr_periods 15\\nnr_throttled 4\\n{time}\\n' >{place}/cpu.stat"
    info = recorded_after(folder, preparation, ["sh", "-c", change]).info
    assert info["cgroup_throttling"] == {
        "periods": 10, "throttled_periods": 3, "throttled_ns": 70 * MS}
