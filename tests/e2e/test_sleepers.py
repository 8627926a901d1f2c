"""The wall time of threads that are asleep when their process is killed, or is read live."""
import signal
import time

import pytest

from support import Recording, preloaded, record, run, stage, start, xagent

LOSS_NS = 100e6  # what a kill may cost each thread
HANG_NS = 400e6
pytestmark = pytest.mark.parametrize("events", ["wall", "cpu,wall"])


def sleepers(way):
    return [stage() / "programs/sleepers", way]


def shown(command, path):
    return " ".join(xagent(command, "--event", "wall", path).stdout.split())


def hang(process):
    assert process.stdout.readline() == "ok\n"
    time.sleep(HANG_NS / 1e9)


def record_hung(folder, events, way, number):
    """The wall profile, what `record` said, and a time that no thread can have outlived."""
    path = folder / "test.xag"
    start_ns = time.monotonic_ns()
    with start([stage() / "xagent", "record", "-e", events, "-o", path, *sleepers(way)],
               preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        hang(process)
        process.send_signal(number)
        assert process.wait(timeout=30) == 128 + number
        return Recording(path).of("wall"), process.stderr.read(), time.monotonic_ns() - start_ns


@pytest.mark.parametrize("way", ["terminated", "terminated_in_ppoll"])
def test_nothing_runs_after_a_fatal_signal(folder, events, way):
    recording = record(folder, sleepers(way), settings={"event": events}, status=-signal.SIGTERM)
    assert recording.result.stdout == ""


def test_sleepers_keep_their_time_when_the_process_is_killed(folder, events):
    recording = record(folder, sleepers("killed"), settings={"event": events},
                       status=-signal.SIGKILL).of("wall")
    age_ns = int(recording.result.stdout)
    for thread in ("in_pause", "in_mutex"):
        assert recording.off_cpu(thread) == pytest.approx(age_ns, abs=LOSS_NS)
    assert recording.weight("ends_early") < 20e6 + LOSS_NS


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_record_keeps_the_time_of_a_hung_program(folder, events, number):
    recording, said, life_ns = record_hung(folder, events, "hung", number)
    for stack in (["in_pause"], ["main", "poll"]):
        assert HANG_NS - 10e6 <= recording.off_cpu(*stack) <= life_ns
    assert "that sleep is missing" not in said
    total = recording.weight()
    xagent("pack", recording.path)
    assert recording.of("wall").weight() == total


def test_a_sleep_that_was_not_written_still_counts_and_is_given_no_false_place(folder, events):
    recording, _, life_ns = record_hung(folder, events, "restless", signal.SIGTERM)
    assert 200e6 + HANG_NS <= recording.weight() - recording.weight("in_pause") <= life_ns
    assert recording.weight("[unsampled]") >= HANG_NS - 10e6
    body = shown("report", recording.path)
    assert "had not yet written" in body and "loader" not in body


def test_a_hung_program_is_read_live_and_its_unseen_end_is_admitted(folder, events):
    path = folder / "test.xag"
    with start(preloaded(sleepers("hung"), output=path, event=events)) as process:
        try:
            hang(process)
            live = Recording(path).of("wall")
            assert live.off_cpu("main", "poll") >= HANG_NS - 10e6
        finally:
            process.kill()
    for command in ("report", "info"):
        body = shown(command, path)
        assert f"sleepers (pid {process.pid})" in body and "that sleep is missing" in body
        assert "100 ms" not in body


def record_in(folder, events, *words, status):
    line = [stage() / "xagent", "record", "-e", events, *words]
    return " ".join(run(line, cwd=folder, status=status).stderr.split())


@pytest.mark.parametrize("options", [[], ["-o", "%p.xag"], ["--rotate-size", "4K"]], ids=str)
@pytest.mark.parametrize("command, status", [
    (["timeout", "0.4", "sleep", "5"], 124),
    (["perl", "-e", "$SIG{ALRM} = 'DEFAULT'; alarm 1; exec 'sleep', 5"], 128 + signal.SIGALRM),
], ids=["child", "command"])
def test_a_killed_sleeper_keeps_its_time_in_any_files(folder, events, options, command, status):
    start_ns = time.monotonic_ns()
    said = record_in(folder, events, *options, "--", *command, status=status)
    life_ns = time.monotonic_ns() - start_ns
    assert HANG_NS - LOSS_NS <= Recording(folder).of("wall").off_cpu("sleep") <= life_ns
    assert "A signal ended sleep" in " ".join(Recording(folder).of("wall").info["notes"])
    assert "still running" not in said and "-e wall" not in said


@pytest.mark.parametrize("call", ["wait()", "wait3(0)", "wait4(pid, 0)",
                                  "waitid(os.P_PID, pid, os.WEXITED)"])
def test_each_wait_notes_a_killed_child(folder, events, call):
    script = ("import os, time; pid = os.posix_spawn('/bin/sleep', ['sleep', '5'], os.environ); "
              f"time.sleep(0.3); os.kill(pid, 9); os.{call}")
    recording = record(folder, ["/usr/bin/python3", "-c", script], settings={"event": events})
    assert recording.of("wall").off_cpu("sleep") >= 300e6 - LOSS_NS


def test_record_names_a_killed_process_that_nobody_waited_for(folder, events):
    script = "(sleep 5 & echo $! >pid); sleep 0.2; kill $(cat pid); sleep 0.1"
    said = record_in(folder, events, "sh", "-c", script, status=0)
    assert "sleep (pid" in said and "that sleep is missing" in said
