"""What the tests of real programs ask of every profile."""
import resource

import pytest

from support import ROOT, perf_is_allowed, record, stage

SOURCES = ROOT / "tests/programs/real"
DEFAULT_MODES = ["perf", "noperf"]
ALL_MODES = [*DEFAULT_MODES, "hrtimer", "wall"]
START_UP_NS = 40e6  # to fork pytest and get through noperf and env, on a busy machine


def settings_of(mode):
    """The keywords for `preloaded` that select this mode."""
    stage()
    if mode == "perf" and not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")
    return {"perf": {}, "noperf": {"deny": "eperm"}, "hrtimer": {"clock": "hrtimer"},
            "wall": {"event": "wall"}}[mode]


def children_cpu_ns():
    """The kernel's account of all the descendants that have been waited for."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (usage.ru_utime + usage.ru_stime) * 1e9


def record_and_time(folder, command, mode, **options):
    """Returns the recording of a command, and its CPU time as the kernel counted it."""
    settings = settings_of(mode)
    before = children_cpu_ns()
    recording = record(folder, command, deny=settings.pop("deny", None), settings=settings,
                       **options)
    return recording, children_cpu_ns() - before


def share(recording, *parts):
    """The share of the time on the CPU in stacks where each of these is part of a frame's name."""
    on_cpu = [(frames, weight) for frames, weight in recording.stacks
              if frames[-1] not in ("[off-cpu]", "[ready]")]
    matching = (weight for frames, weight in on_cpu
                if all(any(part in frame for frame in frames[1:]) for part in parts))
    return sum(matching) / sum(weight for _, weight in on_cpu)


def assert_usable(recording, cpu_ns, mode, *, complete=0.97, sampled=0.85, tolerance=0.1):
    """Checks the total against the kernel's, the number of samples, and that stacks are whole."""
    info = recording.info
    on_cpu_ns = info["total"] - info["off_cpu"]
    assert info["clock"] == {"perf": "perf", "noperf": "timer"}.get(mode, "hrtimer")
    assert info["lost_samples"] == info["damaged_bytes"] == info["lost_chunks"] == 0
    assert share(recording, "[truncated]") <= 1 - complete
    if mode == "wall":  # which tells running from waiting for a CPU only roughly
        assert on_cpu_ns > 0.7 * cpu_ns
        return
    assert on_cpu_ns == pytest.approx(cpu_ns, rel=tolerance, abs=START_UP_NS)
    assert info["unsampled"] <= (1 - sampled) * cpu_ns + START_UP_NS
    # Timers follow the kernel's tick, which is 100 Hz at the least.
    user_ns = on_cpu_ns - info["kernel"] - info["unsampled"]
    assert info["samples"] >= (70 if mode == "noperf" else 700) * user_ns / 1e9
