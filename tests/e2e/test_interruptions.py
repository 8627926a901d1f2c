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
