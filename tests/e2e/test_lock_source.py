"""Lock profiles of real programs, against the waiting that those measure themselves."""
import os
import platform
import signal
import time

import pytest

from support import ROOT, Recording, preloaded, record, require, run, stage, start

# What a program's own two readings of the clock may hold besides the wait, on a busy machine.
SLACK_NS = 5e6


def truths(recording):
    rows = map(str.split, recording.result.stdout.splitlines())
    return {name: int(value) for name, value in rows}


def profiles(recording):
    return recording.of("lock"), recording.of("lock-holder")


def record_case(folder, case, event="lock"):
    return record(folder, [stage() / "programs/lock_cases", case], settings={"event": event})


def check_forms(recording, count):
    """Each form has a function wait_NAME and a function hold_NAME, and nothing else waits."""
    waiters, holders = profiles(recording)
    waits = truths(recording)
    assert len(waits) == count
    for name, truth in waits.items():
        assert waiters.weight(f"wait_{name}") == pytest.approx(truth, rel=0.1, abs=SLACK_NS), name
        assert holders.weight(f"hold_{name}") == pytest.approx(truth, rel=0.1, abs=SLACK_NS), name
    assert waiters.weight() == pytest.approx(sum(waits.values()), rel=0.1)
    assert holders.weight() == pytest.approx(waiters.weight(), rel=0.01)
    assert not recording.info["stuck"]


def test_each_waiter_and_holder_is_within_10_percent(folder):
    recording = record(folder, [stage() / "workloads/locks"], settings={"event": "all"})
    waiters, holders = profiles(recording)
    for waiter, holder in ("look_up", "rebuild_table"), ("read_config", "reload_config"):
        truth = pytest.approx(truths(recording)[waiter], rel=0.1)
        assert sum(weight for frames, weight in waiters.stacks if frames[-1] == waiter) == truth
        assert sum(weight for frames, weight in holders.stacks if frames[-1] == holder) == truth
    assert waiters.weight("never_waits") == holders.weight("never_waits") == 0
    assert recording.of("lock", "--count").weight("look_up") == pytest.approx(200, rel=0.1)
    # The wait is a wrapped call, which is counted exactly.
    assert recording.of("wait", "--count").weight("look_up") == pytest.approx(200, rel=0.1)


def test_each_of_three_holders_is_blamed_for_its_own_holds(folder):
    recording = record_case(folder, "three-holders")
    waiters, holders = profiles(recording)
    for name, truth in truths(recording).items():
        assert holders.weight(name) == pytest.approx(truth, rel=0.1), name
    assert holders.weight() == pytest.approx(waiters.weight(), rel=0.01)


def test_every_form_of_posix_and_c11(folder):
    check_forms(record_case(folder, "forms"), 15)


def test_the_mutexes_of_cxx(folder):
    program = stage() / "programs/standard_locks"
    check_forms(record(folder, [program], settings={"event": "lock"}), 3)


@pytest.mark.parametrize("compiler", ["rustc", "/usr/bin/rustc"], ids=["first", "distribution's"])
def test_rusts_locks_count_and_its_idle_threads_do_not(folder, compiler):
    require(compiler)
    source = ROOT / "tests/programs/real/standard_locks.rs"
    run([compiler, "-O", source, "-o", "program"], cwd=folder)
    check_forms(record(folder, [folder / "program"], settings={"event": "lock"}), 3)


def test_a_holder_in_another_process_stays_in_the_total(folder):
    recording = record_case(folder, "other-process")
    waiters, holders = profiles(recording)
    assert waiters.weight() == pytest.approx(truths(recording)["other_process"], abs=SLACK_NS)
    assert holders.weight("[unknown]") == pytest.approx(waiters.weight(), rel=0.001)


def test_short_waits_are_sampled_and_a_long_one_among_them_is_kept(folder):
    recording = record_case(folder, "storm")
    waiters, holders = profiles(recording)
    waits = truths(recording)
    assert waiters.weight("wait_often") == pytest.approx(waits["often"], rel=0.1)
    assert holders.weight("wait_often") == pytest.approx(waits["often"], rel=0.1)
    assert waiters.weight("wait_timed") == pytest.approx(waits["timed"], abs=SLACK_NS)
    assert waiters.info["samples"] < 4000


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 calls are decoded")
def test_a_holder_that_ends_in_its_unlock_is_blamed_and_a_helper_is_not(folder):
    recording = record_case(folder, "tail-calls")
    _, holders = profiles(recording)
    assert len(truths(recording)) == 2
    for name, truth in truths(recording).items():
        blamed = sum(weight for frames, weight in holders.stacks if frames[-1] == name)
        assert blamed == pytest.approx(truth, rel=0.1, abs=SLACK_NS), name
    assert holders.weight("call_holder") == holders.weight("hold_to_the_end")


def test_a_brief_reader_is_not_blamed_for_a_long_one(folder):
    recording = record_case(folder, "readers")
    _, holders = profiles(recording)
    assert holders.weight("read_briefly") == 0
    assert holders.weight("read_for_long") == pytest.approx(truths(recording)["writer"], rel=0.1)


def test_the_last_local_holder_is_not_blamed_for_another_process(folder):
    recording = record_case(folder, "hand-to-child")
    waiters, holders = profiles(recording)
    waits = truths(recording)
    local = pytest.approx(waits["hand_to_child"], rel=0.2)
    assert holders.weight("hand_to_child") == local
    assert holders.weight() == pytest.approx(waiters.weight(), rel=0.01)


@pytest.mark.parametrize("case", ["real-time", "ceiling"])
def test_real_time_waiters_keep_their_turn_and_priority(folder, case):
    require("chrt")
    if run(["chrt", "-f", "5", "true"], status=None).returncode != 0:
        pytest.skip("real-time priorities are not allowed")
    recording = record(folder, [stage() / "programs/lock_cases", case], unprivileged=False,
                       settings={"event": "lock"})
    assert truths(recording) == {"early_turn": 0, "late_turn": 1,
                                 "early_priority": 1, "late_priority": 1}
    assert recording.of("lock").weight("wait_in_real_time") > 0


@pytest.mark.parametrize("case, event", [("deadlock", "lock"), ("deadlock", "all"),
                                         ("inheriting-deadlock", "lock")])
def test_a_deadlock_is_named_while_it_lasts_and_after_kill_9(folder, case, event):
    path = folder / "test.xag"
    command = preloaded([stage() / "programs/lock_cases", case], event=event, output=path)
    with start(command, cwd=folder) as process:
        try:
            for _ in range(100):
                time.sleep(0.2)
                if path.exists() and Recording(path).of("lock").info["deadlocks"]:
                    break
            else:
                pytest.fail("the live recording never showed the deadlock")
        finally:
            os.killpg(process.pid, signal.SIGKILL)
    waiters, holders = profiles(Recording(path))
    [(one, other)] = waiters.info["deadlocks"]
    assert {one["lock"], other["lock"]} == {"first", "second"}
    assert (one["holder_tid"], other["holder_tid"]) == (other["tid"], one["tid"])
    if case == "deadlock":
        assert min(waiters.weight("lock_forwards"), waiters.weight("lock_backwards")) >= 40e6
        assert holders.weight() == waiters.weight()
    else:
        assert "a deadlock may be missing" in str(waiters.info)


def test_the_plain_library_says_what_to_preload(folder):
    settings = {"LD_PRELOAD": stage() / "libxagent.so", "XAGENT_EVENT": "lock",
                "XAGENT_OUTPUT": folder / "test.xag"}
    result = run([stage() / "programs/standard_locks"], cwd=folder, env=settings)
    assert "Cannot record lock" in result.stderr and "libxagent-hooks.so" in result.stderr
