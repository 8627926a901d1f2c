"""What the agent may take from its host, and that the profile stays true at those limits."""
import os
import signal

import pytest

from support import perf_is_allowed, preloaded, record, Recording, require, run, stage

BURST_NS = 5e6
needs_perf = pytest.mark.usefixtures("perf")


@pytest.fixture
def perf():
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")


def program(name):
    return stage() / "programs" / name


def deep_frames(folder, *arguments, **settings):
    return record(folder, [program("deep_frames"), *arguments], settings=settings, timeout=30,
                  unprivileged="kernel" not in settings)


@pytest.mark.parametrize("settings", [
    {"clock": "hrtimer"}, {"kernel": 1}, {"hz": 10000}, {"hz": 10000, "clock": "hrtimer"},
], ids=str)
def test_a_walk_that_outlasts_its_period_keeps_to_the_budget(folder, settings):
    recording = deep_frames(folder, 1900, "coroutine", **settings)
    info = recording.info
    assert info["total"] == pytest.approx(recording.charged_ns, rel=0.1)
    # The budget is a tenth and a burst. A sample that weighs 40 walks pays for its own. Signals
    # that take no sample are outside it, and cost no more than those that walk a shallow stack.
    shallow = deep_frames(folder, 1, "coroutine", output=folder / "shallow.xag", **settings)
    signals = shallow.info["handler_ns"] / shallow.charged_ns
    assert info["handler_ns"] < (1 / 10 + 1 / 40 + signals) * recording.charged_ns + BURST_NS
    assert recording.weight("descend") > 0.5 * info["total"]
    depths = {frames.count("descend") for frames, _ in recording.stacks if "descend" in frames}
    assert max(depths) == 1901


@pytest.mark.parametrize("events", ["wall", "wall,cpu,page-faults"])
def test_a_sleep_among_skipped_samples_stays_where_it_was(folder, events):
    recording = deep_frames(folder, 1900, "coroutine", event=events, hz=10000).of("wall")
    took_ns, slept_ns = map(float, recording.result.stdout.split())
    assert recording.weight() >= 0.95 * took_ns
    assert recording.off_cpu("nap") >= 0.95 * slept_ns


def test_signals_that_would_take_half_of_the_time_come_less_often(folder):
    recording = deep_frames(folder, 1, event="cpu,wall", clock="hrtimer", hz=10000)
    assert any("signals alone" in note for note in recording.info["notes"])
    assert recording.of("cpu").weight() == pytest.approx(recording.charged_ns, rel=0.1)


def test_threads_that_are_busy_at_exit_are_sampled_to_the_end(folder):
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    recording = record(folder, ["taskset", "-c", cpus, program("crowd"), 300, "busy"])
    # Starting the threads, and the period that each ends in, are all that no sample can see.
    starting_ns = int(recording.result.stdout.split()[1])
    periods_ns = 300 * 1e9 / recording.info["requested_hz"]
    assert recording.weight("compute") > recording.weight() - starting_ns - periods_ns


def test_a_thread_takes_one_more_mapping_at_most(folder):
    threads, guards = 2000, 2 * 256
    command = [program("crowd"), threads, "idle"]
    added = int(record(folder, command).result.stdout) - int(run(command).stdout)
    assert added <= 1.05 * threads + guards


WITHOUT_TIMERS = ["prlimit", "--sigpending=0"]
IN_THE_KERNEL = ["dd", "if=/dev/urandom", "of=/dev/null", "bs=1M"]


@needs_perf
def test_kernel_time_is_known_without_a_timer(folder):
    recording = record(folder, [*WITHOUT_TIMERS, *IN_THE_KERNEL, "count=100"])
    assert recording.weight("dd", "[kernel]") > 0.9 * recording.weight("dd")


@needs_perf
def test_a_missing_timer_is_reported_even_after_a_kill(folder):
    killer = ["timeout", "--foreground", "--preserve-status", "-s", "KILL", 0.2]
    recording = record(folder, [*killer, *WITHOUT_TIMERS, *IN_THE_KERNEL],
                       status=128 + signal.SIGKILL)
    assert any("ulimit -i" in note for note in recording.info["notes"])


@needs_perf
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can grant the right to setuid")
@pytest.mark.parametrize("event, function", [("cpu", "compute"), ("page-faults", "fault")])
def test_sampling_goes_on_after_setuid_by_another_user_than_root(folder, event, function):
    require("setpriv")
    user = ["setpriv", "--reuid=65534", "--inh-caps=+setuid", "--ambient-caps=+setuid"]
    path = folder / "test.xag"
    run([*user, *preloaded([program("changes_user")], event=event, output=path)], cwd=folder)
    recording = Recording(path)
    assert recording.info["samples"] > 400  # a silent event leaves about 15
    assert recording.weight(function) > 0 and recording.weight("main") > 0.6 * recording.weight()


@needs_perf
def test_the_agents_page_faults_are_not_the_programs(folder):
    settings = {"event": "cpu,page-faults", "period": 1}
    recording = record(folder, [program("deep_frames"), 100], settings=settings).of("page-faults")
    listing = run(["nm", "--defined-only", stage() / "libxagent.so"]).stdout.splitlines()
    agents = {name for _, kind, name in map(str.split, listing) if kind == "t" and "_" in name[1:]}
    assert "unwind_walk" in agents or "handler_handle" in agents
    # A page a frame, but for the few that the loader and start-up have touched already.
    assert recording.weight("descend") >= 90
    assert [frames for frames, _ in recording.stacks if frames[-1] in agents] == []


@pytest.mark.parametrize("event", ["cycles", "instructions"])
def test_a_period_that_the_handler_would_trigger_is_refused(folder, event):
    command = [stage() / "xagent", "record", "-e", event, "-c", 1000, "--", "true"]
    result = run(command, cwd=folder, status=None)
    assert result.returncode != 0 and "would trigger the next" in result.stderr


@pytest.mark.soak
def test_a_sleeper_that_writes_for_a_crowd_does_not_lower_the_rate(folder):
    recording = record(folder, [stage() / "programs/idle_threads", 1000, 20000],
                       settings={"event": "wall"})
    assert not any("rate was lowered" in note for note in recording.info["notes"])
