"""Above a table stands only what changes how it should be read."""
import os
import signal

import pytest

import xag
from support import BUILD, Recording, run, start, xagent
from xag import save, started

SPIN = """
import time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(10000))
"""


def heading(path, *flags):
    result = xagent("report", *flags, path)
    return result.stdout.split("\n\n")[0] + result.stderr


def assert_normal_end(said):
    for words in ("A signal ended", "No end", "missing", "running"):
        assert words not in said


def test_a_sound_profile_has_two_lines_above_its_table(folder):
    epoch = started(flags=2).sample(1, times=2000).sample(1, state=xag.KERNEL, times=900)
    epoch.sample(1, root=2).counters(2901 * xag.PERIOD)
    path = save(folder, epoch.end().chunk())
    lines = xagent("report", path).stdout.split("\n\n")[0].splitlines()
    assert not [line for line in lines if "Note" in line or "0.0%" in line or "cut" in line]
    notes = " ".join(Recording(path).info["notes"])
    assert "Under 0.1% of stacks are cut" in notes and "is an estimate" in notes


def test_ctrl_c_is_a_normal_end(folder):
    script = SPIN + "import signal; signal.signal(2, signal.SIG_DFL); spin(0.5); print(); spin(60)"
    command = [BUILD / "xagent", "record", "-o", "a.xag", "/usr/bin/python3", "-u", "-c", script]
    with start(command, cwd=folder) as process:
        process.stdout.readline()
        os.killpg(process.pid, signal.SIGINT)
        assert_normal_end(process.communicate(timeout=60)[1])
    assert_normal_end(heading(folder / "a.xag"))
    assert "A signal ended" in " ".join(Recording(folder / "a.xag").info["notes"])


@pytest.mark.parametrize("method", ["fork", "forkserver"])
def test_a_pool_that_is_closed_down_is_a_normal_end(folder, method):
    (folder / "pool.py").write_text(SPIN + f"""
import multiprocessing
def work(seconds):
    spin(seconds - time.process_time())
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool:
        pool.map(work, [0.325, 0.325])  # just after a write, so that little is really lost
""")
    said = run([BUILD / "xagent", "record", "-o", "a.xag", "/usr/bin/python3", "pool.py"],
               cwd=folder).stderr
    assert "A signal ended" not in said and "No end" not in said
    assert_normal_end(heading(folder / "a.xag"))


def test_a_worker_that_its_parent_kills_and_waits_for_is_a_normal_end(folder):
    script = SPIN + """
import os
reader, writer = os.pipe()
if (worker := os.fork()) == 0:
    spin(0.33), os.write(writer, b"."), time.sleep(60)
os.read(reader, 1), os.kill(worker, 15)
"""
    for ending, is_told in (("os.wait()", False), ("", True)):
        run([BUILD / "xagent", "record", "-o", "a.xag", "/usr/bin/python3", "-c", script + ending],
            cwd=folder)
        assert ("No end is recorded" in heading(folder / "a.xag")) == is_told


def test_missing_names_are_told_only_above_a_table_of_code(folder):
    path = save(folder, started().sample(1, times=2000).end().chunk())
    for key, is_told in (("function", True), ("line", True), ("program", False), ("thread", False)):
        assert ("without a name" in heading(path, "--by", key)) == is_told


def test_an_unknown_end_is_told_where_it_may_be_much_of_the_profile(folder):
    for count, is_told in ((300, True), (3000, False)):
        epoch = started().sample(1, times=count).counters(count * xag.PERIOD)
        assert ("No end is recorded" in heading(save(folder, epoch.chunk()))) == is_told


def test_an_unknown_end_costs_the_last_moments_of_every_busy_thread(folder):
    for count, is_told in ((300, True), (3000, False)):
        epoch = started()
        for serial in range(1, 17):
            epoch.thread(serial, tid=100 + serial).sample(1, times=count)
            epoch.counters(count * xag.PERIOD)
        assert ("No end is recorded" in heading(save(folder, epoch.chunk()))) == is_told


def test_an_unknown_end_is_weighed_against_the_processes_that_are_shown(folder):
    long = started().sample(1, times=5000).counters(5000 * xag.PERIOD).end()
    short = xag.Epoch(2, name="worker", pid=200).module().thread(tid=200)
    short.sample(1, times=200).counters(200 * xag.PERIOD)
    path = save(folder, long.chunk(), short.chunk())
    assert "No end is recorded for worker" in heading(path, "--process", "worker")
    assert "No end" not in heading(path) + heading(path, "--process", "app")


@pytest.mark.parametrize("flags", [["-o", "a.xag"], ["-o", "a-%p.xag"],
                                   ["-o", "a.xag", "--rotate-time", "60s"]])
def test_record_says_that_a_daemon_goes_on_being_recorded(folder, flags):
    script = "sleep 60 >/dev/null 2>&1 & echo $!; sleep 0.2"
    result = run([BUILD / "xagent", "record", *flags, "sh", "-c", script], cwd=folder)
    os.kill(int(result.stdout), signal.SIGKILL)
    assert "the recording goes on" in result.stderr and "so far" in result.stderr
    assert "No end" not in result.stderr and "No samples" not in result.stderr


def test_each_help_ends_with_an_example_of_its_command():
    for command in xagent("--help=completion").stdout.split():
        text = xagent(command, "--help").stdout
        assert f"xagent {command}" in text.split("\nExamples:\n")[1]
