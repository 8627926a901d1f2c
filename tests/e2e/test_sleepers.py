"""The wall time of threads that are asleep when their process is killed, or is read live."""
import signal
import time

import pytest

from support import Recording, preloaded, record, stage, start, xagent

LOSS_NS = 100e6  # what a kill may cost each thread
HANG_NS = 400e6
pytestmark = pytest.mark.parametrize("events", ["wall", "cpu,wall"])


def sleepers(way):
    return [stage() / "programs/sleepers", way]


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
        assert recording.weight(thread, "[off-cpu]") == pytest.approx(age_ns, abs=LOSS_NS)
    assert recording.weight("ends_early") < 20e6 + LOSS_NS


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_record_keeps_the_time_of_a_hung_program(folder, events, number):
    recording, said, life_ns = record_hung(folder, events, "hung", number)
    for stack in (["in_pause"], ["main", "poll"]):
        assert HANG_NS - 10e6 <= recording.weight(*stack, "[off-cpu]") <= life_ns
    assert "that sleep is missing" not in said
    total = recording.weight()
    xagent("pack", recording.path)
    assert recording.of("wall").weight() == total


def test_a_sleep_that_was_not_written_still_counts_and_is_given_no_false_place(folder, events):
    recording, _, life_ns = record_hung(folder, events, "restless", signal.SIGTERM)
    assert 200e6 + HANG_NS <= recording.weight() - recording.weight("in_pause") <= life_ns
    assert recording.weight("[unsampled]") >= HANG_NS - 10e6
    assert "had not yet written" in xagent("report", "--event", "wall", recording.path).stderr


def test_a_hung_program_is_read_live_and_its_unseen_end_is_admitted(folder, events):
    path = folder / "test.xag"
    with start(preloaded(sleepers("hung"), output=path, event=events)) as process:
        try:
            hang(process)
            live = Recording(path).of("wall")
            assert live.weight("main", "poll", "[off-cpu]") >= HANG_NS - 10e6
        finally:
            process.kill()
    assert "that sleep is missing" in xagent("report", "--event", "wall", path).stderr
