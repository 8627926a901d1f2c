"""A stack reads as it would without the agent."""
import json

import pytest
from support import record, stage, xagent

CALLED = {"use_sockets": {"send", "read"}, "use_epoll": {"epoll_wait"}, "use_poll": {"poll"},
          "use_syscall": {"syscall"}, "use_mask": {"pthread_sigmask"}}


def rows(recording, *flags):
    return json.loads(xagent("report", "--json", *flags, recording.path).stdout)["rows"]


@pytest.mark.parametrize("event, arguments", [("cpu", []), ("all", []), ("cpu", ["signalfd"])])
def test_time_in_a_wrapper_is_time_in_the_function_that_was_called(folder, event, arguments):
    recording = record(folder, [stage() / "programs/wrapped_calls", *arguments],
                       settings={"event": event, "hz": 4000}, env={"LD_BIND_NOW": 1})
    for phase, functions in CALLED.items():
        callees = [frames[frames.index(phase) + 1:] for frames, _ in recording.stacks
                   if phase in frames]
        direct = {frames[0] for frames in callees if frames and "@plt" not in frames[0]}
        assert functions & direct and direct <= functions | {"[kernel]"}, (phase, direct)
        assert not [frames for frames in callees if functions & set(frames[1:])]
        assert not [frames for frames in callees if {"epoll_pwait", "ppoll"} & set(frames)]
    assert not recording.weight("use_mutex", "pthread_mutex_trylock")
    for shown in recording.info["events"][:2]:
        assert "xagent" not in " ".join(row["name"] for row in
                                        rows(recording, "--event", shown, "--by", "module"))
    masks = [row for row in rows(recording) if row["name"] == "pthread_sigmask"]
    assert [row["module"] for row in masks] == ["libc.so.6"]


def test_packed_names_hide_the_wrappers_too(folder):
    recording = record(folder, [stage() / "programs/wrapped_calls"])
    before = xagent("convert", "--format", "folded", recording.path).stdout
    xagent("pack", recording.path)
    (folder / "empty").mkdir()
    assert "use_mask;pthread_sigmask" in before
    assert xagent("convert", "--format", "folded", "--sysroot", folder / "empty",
                  recording.path).stdout == before
