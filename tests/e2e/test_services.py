"""xagent.h, starting and stopping, and rotation."""
import fcntl
import json
import os
import stat

import pytest

from support import ROOT, Recording, preloaded, record, run, stage, start, xagent


def service(folder, commands, **options):
    return record(folder, [stage() / "programs/service", *commands.split()], **options)


def assert_only_during(recording, milliseconds):
    assert recording.weight("before") == recording.weight("after") == 0
    assert recording.weight("during") == pytest.approx(milliseconds * 1e6, rel=0.15)
    assert recording.weight() == pytest.approx(milliseconds * 1e6, rel=0.1)


def test_a_program_with_the_header_runs_without_the_agent():
    result = run([stage() / "programs/service", "start", "label", "a", "b", "flush", "stop"])
    assert result.stdout.split() == ["0"] * 4


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c89"], ["c++", "-xc++", "-std=c++11"]])
def test_the_header_is_clean_c_and_cxx(compiler):
    run([*compiler, "-pedantic", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-include",
         ROOT / "agent/xagent.h", "/dev/null"])


@pytest.mark.parametrize("options", [{}, {"deny": "eperm"}, {"settings": {"clock": "hrtimer"}}])
def test_only_what_lies_between_start_and_stop_is_recorded(folder, options):
    options = {**options, "settings": {"paused": 1, **options.get("settings", {})}}
    recording = service(folder, "before 80 start during 100 thread 100 stop after 80 "
                        "start during 100 stop", **options)
    assert set(recording.result.stdout.split()) == {"1"}
    assert_only_during(recording, 300)


def test_flush_leaves_nothing_for_a_kill_to_lose(folder):
    recording = service(folder, "during 60 flush kill", status=-9)
    assert recording.weight("during") == pytest.approx(60e6, rel=0.2)


def test_labels_filter_and_group(folder):
    recording = service(folder, "label tenant a label kind read during 200 label tenant b "
                        "after 100 thread 50 clear before 100")
    rows = json.loads(xagent("report", "--by", "label", "--json", recording.path).stdout)["rows"]
    by_label = {row["name"]: row["total"] for row in rows}
    assert by_label["tenant=a"] == pytest.approx(200e6, rel=0.1)
    assert by_label["tenant=b"] == pytest.approx(100e6, rel=0.1)
    assert by_label["kind=read"] == pytest.approx(300e6, rel=0.1)
    folded = xagent("convert", "--format", "folded", "--label", "tenant=b", recording.path).stdout
    assert ";after;" in folded and ";during;" not in folded and ";before;" not in folded


def test_too_many_labels_are_refused_with_a_warning(folder):
    recording = service(folder, "overflow during 20")
    assert recording.result.stdout.split()[0] == "16"
    assert any("labels were left out" in note for note in recording.info["notes"])


class RunningService:
    def __init__(self, folder, **settings):
        self.process = start(preloaded([stage() / "programs/service"], **settings), cwd=folder,
                             stdin=-1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=60)

    def tell(self, command):
        print(command, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() != ""


def test_a_delay_and_a_duration_bound_the_recording(folder):
    recording = service(folder, "during 1500", settings={"delay": "300ms", "duration": "0.5s"})
    info = recording.info
    assert info["first_sample_ns"] >= 290e6 and info["last_sample_ns"] <= 1200e6
    assert 0 < recording.weight("during") <= 520e6 and info["unfinished_images"] == 0


def test_a_delay_ends_though_no_thread_lives_long(folder):
    assert service(folder, "thread 3 " * 100, settings={"delay": "50ms"}).weight("during") > 100e6


def test_a_duration_bounds_the_wall_time_of_a_sleeper(folder):
    recording = record(folder, ["sleep", 1], settings={"event": "wall", "duration": "300ms"})
    assert 200e6 <= recording.weight() <= 305e6


@pytest.mark.parametrize("by", ["pid", "file"])
def test_its_owner_can_start_and_stop_a_running_process(folder, by):
    with RunningService(folder, output="test.xag", paused=1) as running:
        running.tell("before 60")
        target = running.process.pid if by == "pid" else folder / "test.xag"
        if os.geteuid() == 0:
            run([stage() / "xagent", "start", target], unprivileged=True, status=1)
        xagent("start", target)
        running.tell("during 400")
        xagent("stop", target)
        running.tell("during 120")
        running.tell("after 100")
    recording = Recording(folder / "test.xag")
    assert recording.weight("before") == recording.weight("after") == 0
    assert 360e6 <= recording.weight("during") <= 520e6
    assert "no process is writing" in xagent("start", recording.path, status=1).stderr


@pytest.mark.parametrize("paused, requests", [
    (1, "start start"), (1, "stop start"), (1, "start " * 8), (0, "stop stop start"),
    (0, "stop start stop"), (1, "start stop stop")])
def test_the_last_request_to_an_idle_process_counts(folder, paused, requests):
    with RunningService(folder, output="test.xag", paused=paused) as running:
        running.tell("before 1")
        for request in requests.split():
            run([stage() / "xagent", request, running.process.pid])
        running.tell("during 120")
        running.tell("after 50")
    assert (Recording(folder / "test.xag").weight("after") > 0) == (requests.split()[-1] == "start")


def test_a_request_that_was_not_noticed_yet_does_not_undo_a_later_call(folder):
    with RunningService(folder, output="test.xag", paused=1) as running:
        running.tell("before 1")
        xagent("start", running.process.pid)
        running.tell("stop")
        running.tell("after 100")
    assert Recording(folder / "test.xag").weight("after") == 0


def test_a_request_to_stop_survives_the_move_to_another_runs_piece(folder):
    with RunningService(folder, output="test.xag", rotate_time="1d") as running:
        running.tell("before 10")
        run(preloaded(["/bin/true"], output="test.xag", rotate_time="1d"), cwd=folder)
        xagent("stop", running.process.pid)
        running.tell("during 200")
        running.tell("after 200")
    assert ";after;" not in xagent("convert", "--format", "folded", folder).stdout


def test_a_request_for_a_process_without_the_agent_is_refused():
    assert "writes no recording" in xagent("stop", os.getpid(), status=1).stderr


def test_a_request_leaves_a_file_alone_that_only_looks_like_a_recording(folder):
    path = folder / "other.lz4"
    with path.open("wb", buffering=0) as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        file.write(b"\x04\x22\x4d\x18\x64\x40XAG" + bytes(100))
        mode = path.stat().st_mode
        assert "not a recording" in xagent("stop", path, status=1).stderr
    assert path.stat().st_mode == mode


def pieces(folder):
    return sorted(folder.glob("test.*.xag"))


@pytest.mark.parametrize("rotation", [{"rotate_size": "32K", "hz": 10000}, {"rotate_time": "1s"}],
                         ids=["size", "time"])
def test_each_piece_opens_alone_and_together_they_hold_everything(folder, rotation):
    milliseconds = 2200
    service(folder, f"fork during {milliseconds}", settings={**rotation, "clock": "hrtimer"})
    alone = [Recording(path) for path in pieces(folder)]
    assert len(alone) >= 2 and not (folder / "test.xag").exists()
    for piece in alone:
        assert piece.info["damaged_bytes"] == piece.info["lost_chunks"] == 0
        assert piece.info["truncated_stacks"] == piece.info["lost_samples"] == 0
    merged = json.loads(xagent("report", "--json", *pieces(folder)).stdout)["total"]
    assert all("part of a rotating" in " ".join(piece.info["notes"]) for piece in alone)
    assert "part of a rotating" not in xagent("report", folder).stdout
    assert "more than once" in xagent("report", folder, folder).stdout
    xagent("pack", folder)
    assert merged == sum(piece.weight() for piece in alone)
    assert merged == pytest.approx(2 * milliseconds * 1e6, rel=0.03)


def test_a_restart_overwrites_no_piece_and_a_sidecar_may_read_them(folder):
    settings = {"rotate_time": "1h", "mode": "0644"}
    service(folder, "before 20", settings=settings, umask=0o077)
    earlier = {path: path.read_bytes() for path in pieces(folder)}
    service(folder, "after 20", settings=settings, umask=0o077)
    assert all(path.read_bytes() == content for path, content in earlier.items())
    assert Recording(pieces(folder)[-1]).weight("before") == 0
    assert len(pieces(folder)) > len(earlier)
    assert {stat.S_IMODE(path.stat().st_mode) for path in pieces(folder)} == {0o644}
    assert "hold 2 runs" in xagent("diff", pieces(folder)[-1], folder, status=1).stderr


def test_the_oldest_pieces_make_way_and_other_files_stay(folder):
    for number in range(1, 6):
        (folder / f"test.{number:06}.xag").write_bytes(bytes(4096))
    (folder / "test.notes.xag").write_bytes(bytes(65536))
    service(folder, "during 20", settings={"rotate_size": "4K", "keep": "12K"}, unprivileged=False)
    assert [path.name.split(".")[1] for path in pieces(folder)] == \
        ["000004", "000005", "000006", "notes"]
