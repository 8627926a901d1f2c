"""Long jumps, late starts, failed execs and large forks leave the profile true."""
import pytest

from support import BUILD, Recording, record, run, stage


def program():
    return stage() / "programs/interruptions"


@pytest.mark.parametrize("settings", [{"event": "wall"}, {"clock": "hrtimer"}], ids=str)
@pytest.mark.parametrize("how", ["jump", "sigjump"])
def test_sampling_goes_on_after_a_jump_out_of_a_wait(folder, how, settings):
    recording = record(folder, [program(), how], settings=settings)
    assert recording.weight("compute") >= 0.9 * 400e6
    assert recording.weight("wait_for_input") < 2 * 100e6


@pytest.mark.parametrize("how, flags, truth_ms", [("exec", [], 700),
                                                  ("sleep", ["--delay", "50ms"], 700 - 150)])
def test_a_sleeper_is_known_after_a_failed_exec_and_a_late_start(folder, how, flags, truth_ms):
    """The late start is noticed when the first thread wakes, after 150 ms."""
    run([BUILD / "xagent", "record", "-o", "test.xag", "-e", "wall", *flags, program(), how],
        cwd=folder, status=None)
    assert Recording(folder / "test.xag").weight("sleeper") >= (truth_ms - 100) * 1e6


def test_taking_down_large_children_is_no_missing_process(folder):
    recording = record(folder, [program(), "fork"])
    assert not any("not in the recording" in note for note in recording.info["notes"])


def test_a_wait_in_a_handler_does_not_take_the_time_of_the_wait_that_it_interrupts(folder):
    wall = record(folder, [program(), "nested"], settings={"event": "wall"})
    assert wall.weight("wait_for_alarms") >= 0.9 * 500e6
    assert wall.of("wait").weight("reap") < 0.1 * 500e6
    assert wall.of("wait", "--count").weight("wait_for_alarms") == 5


def test_waits_that_are_not_wrapped_add_nothing_to_the_count_of_a_wrapped_one(folder):
    wall = record(folder, [program(), "mixed"], settings={"event": "wall"})
    assert wall.of("wait", "--count").weight("nap") == pytest.approx(300, rel=0.03)
