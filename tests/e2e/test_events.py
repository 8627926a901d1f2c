"""Events other than time, and what happens when the machine lacks one."""
import functools
import os

import pytest

from support import BUILD, Recording, perf_is_allowed, record, run, stage, xagent


@pytest.fixture(autouse=True)
def need_perf():
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")


@functools.cache
def machine_has(*flags):
    command = [BUILD / "xagent", "record", "-o", "/dev/null", *flags, "/bin/true"]
    return run(command, status=None).returncode == 0


@pytest.mark.parametrize("settings", [{}, {"period": 50}], ids=["rate", "period"])
def test_page_faults_match_getrusage(folder, settings):
    recording = record(folder, [stage() / "programs/faults"],
                       settings={"event": "page-faults", **settings})
    assert recording.info["event"] == "page-faults" and recording.info["unit"] == "events"
    assert recording.weight() == pytest.approx(int(recording.result.stdout), rel=0.05)
    assert recording.weight("main", "fault_often") == pytest.approx(30000, rel=0.1)
    assert recording.weight("main", "fault_seldom") == pytest.approx(10000, rel=0.3)
    if settings:
        assert recording.info["samples"] == pytest.approx(40000 / 50, rel=0.05)


def test_context_switches_need_privilege_and_cause_no_eintr(folder):
    if os.geteuid() != 0:
        pytest.skip("not running as root")
    recording = record(folder, [stage() / "hosts/no_eintr"], unprivileged=False,
                       settings={"event": "cs", "period": 2})
    assert recording.result.stdout == "ok\n"
    assert recording.weight("worker", "[kernel]") > 200


def test_record_refuses_an_event_that_perf_denies(folder):
    command = [stage() / "workloads/noperf", "kill", stage() / "xagent", "record", "-e", "faults",
               "touch", "started"]
    result = run(command, cwd=folder, status=1, unprivileged=True)
    assert "seccomp filter denies perf_event_open" in result.stderr
    assert "CAP_PERFMON" in result.stderr
    assert os.listdir(folder) == []


def test_a_bare_preload_says_what_it_did_instead(folder):
    recording = record(folder, [stage() / "workloads/shares", 0.1], deny="eperm",
                       settings={"event": "cycles"})
    assert recording.info["event"] == "cpu" and recording.weight("burn") > 0
    for text in (recording.result.stderr, " ".join(recording.info["notes"])):
        assert "Cannot sample cycles" in text and "CPU time in the default way instead" in text


def test_record_refuses_a_counter_that_the_machine_lacks(folder):
    if machine_has("-e", "cycles"):
        pytest.skip("this machine has hardware counters")
    result = run([BUILD / "xagent", "record", "-e", "cycles:pp", "true"], cwd=folder, status=1)
    assert "no hardware counter" in result.stderr and "-e cpu" in result.stderr


def record_hardware(folder, *flags):
    if not machine_has(*flags):
        pytest.skip(f"this machine's hardware lacks {' '.join(flags)}")
    result = run([BUILD / "xagent", "record", "-o", "test.xag", *flags,
                  stage() / "workloads/shares", 1], cwd=folder)
    return Recording(folder / "test.xag", result)


@pytest.mark.parametrize("event", ["cycles", "instructions"])
def test_hardware_events_follow_the_work_and_state_their_precision(folder, event):
    recording = record_hardware(folder, "-e", event)
    assert recording.weight("share_50") / recording.weight() == pytest.approx(0.5, abs=0.15)
    level = f"precise_ip is {recording.info['precise_ip']}"
    assert level in recording.result.stderr
    assert level in " ".join(xagent("report", recording.path).stdout.split())


def test_last_branch_records_give_call_stacks(folder):
    recording = record_hardware(folder, "-e", "cycles", "--unwind", "lbr")
    assert recording.weight("share_30", "burn") / recording.weight() == pytest.approx(0.3, abs=0.15)
