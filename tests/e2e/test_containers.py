"""The agent as a container runs it, in bubblewrap; and the report from outside."""
import shutil

import pytest

from portable import COMMAND, ForeignRecording, add_libc, assert_true_profile, run_contained
from support import stage, xagent


@pytest.fixture
def root(folder):
    root = add_libc(folder / "root")
    (root / "agent").mkdir()
    shutil.copy(stage() / "libxagent.so", root / "agent")
    return root


@pytest.mark.parametrize("deny", ["eperm", "kill"])
@pytest.mark.parametrize("proc", [True, False], ids=["proc", "no-proc"])
def test_pid_1_of_a_container_is_profiled(folder, root, proc, deny):
    result = run_contained(root, folder, COMMAND, proc=proc, deny=deny)
    assert result.stdout == "pid 1\nok\n"
    recording = ForeignRecording(folder / "test.xag", root)
    assert_true_profile(recording)
    assert recording.info["clock"] == "timer" and recording.info["unfinished_images"] == 0
    assert [process["pid"] for process in recording.info["process_list"]] == [1]


def test_a_report_without_the_container_s_files_asks_for_them(folder, root):
    run_contained(root, folder, COMMAND)
    report = xagent("report", folder / "test.xag")
    assert "spin_marker" not in report.stdout and "--sysroot" in report.stdout + report.stderr
    xagent("pack", "--sysroot", root, folder / "test.xag")
    shutil.rmtree(root)
    assert "spin_marker" in xagent("report", folder / "test.xag").stdout


def test_a_container_with_nowhere_to_write_runs_on_and_says_so(folder, root):
    result = run_contained(root, folder, COMMAND, output="/test.xag")
    assert result.stdout == "pid 1\nok\n"
    assert "Read-only file system" in result.stderr and "XAGENT_OUTPUT" in result.stderr


@pytest.mark.parametrize("proc", [True, False], ids=["proc", "no-proc"])
def test_a_restarted_container_overwrites_no_piece(folder, root, proc):
    out = folder / "pieces"
    out.mkdir()
    out.chmod(0o777)
    earlier = {}
    for _ in range(3):
        run_contained(root, out, COMMAND, proc=proc, output="/out/%e-%p.xag", rotate_time="1h")
        pieces = {path.name: path.read_bytes() for path in out.iterdir()}
        assert pieces.items() > earlier.items()
        earlier = pieces
    assert all(name.startswith("portable-1.0") for name in pieces)
    merged = ForeignRecording(out, root)
    assert merged.info["images"] == 3
    assert_true_profile(merged, runs=3)
