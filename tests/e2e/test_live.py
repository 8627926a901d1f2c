"""top and status, and the handles of a running recording."""
import contextlib
import fcntl
import json
import os
import pty
import re
import select
import shlex
import signal
import socket
import sys
import termios
import time

import pytest

import xag
from support import BUILD, Recording, record, require, run, stage, start, xagent

XAGENT = BUILD / "sanitized/xagent"
# Two processes that use a little of the CPU, for a minute at most.
TICKING = """
import os, time
def tick():
    return sum(range(20000))
os.fork()
for _ in range(3000):
    tick()
    time.sleep(0.02)
"""


def eventually(look, is_right):
    deadline = time.monotonic() + 60
    while not is_right(seen := look()):
        assert time.monotonic() < deadline, seen
        time.sleep(0.1)
    return seen


def rows(screen):
    """Each row's self share by its name, from the last row up."""
    found = re.findall(r"^ *([\d.]+)% +[\d.]+% +[\d.,]+(?: \S+)?  (\S+)", screen, re.M)
    return {name: float(share) for share, name in reversed(found)}


def top(*arguments):
    return xagent("top", "--once", *arguments).stdout


def second_of(address, second):
    """A second of samples in one function, as an epoch of its own."""
    chunk = xag.Epoch(epoch=second).module()
    return chunk.thread(time_us=second * 10**6).sample(0x10, address, times=1000).chunk()


def test_top_shows_the_last_seconds_alone(folder):
    path = xag.save(folder, *(second_of(0x100 if second < 7 else 0x200, second)
                              for second in range(10)))
    assert rows(top(path)) == {"m+0x100": 40, "m+0x200": 60, "m+0x10": 0}
    assert rows(top("--last", "2.5s", path)) == {"m+0x200": 100, "m+0x10": 0}
    assert list(rows(top("--sort", "total", path)))[-1] == "m+0x10"


def test_top_finds_the_epochs_of_its_window_in_an_old_recording_without_reading_it_all(folder):
    """The first frame after the start is broken, which a reader of the whole would notice."""
    chunks = []
    for number in range(40):
        epoch = xag.Epoch(epoch=number).module()
        for second in range(120 * number, 120 * number + 120):
            epoch.add(xag.record(0x3f, os.urandom(200))).thread(time_us=second * 10**6)
            chunks.append(epoch.sample(0x10, 0x100 + number, step_us=10**6, weight=10**9).chunk())
    screen = top("--last", "199.5s", xag.save(folder, chunks[0], b"damage", *chunks[1:]))
    assert rows(screen) == {"m+0x127": 60, "m+0x126": 40, "m+0x10": 0}
    assert "damaged" not in screen
    assert "damaged" in top(xag.save(folder, *chunks[:-3], *chunks[-2:]))


def test_top_shows_live_and_peak_memory_of_any_age(folder):
    epoch = xag.heap().block(1, 3000, 0x100, at_us=1).block(2, 1000, 0x200, at_us=2)
    path = xag.save(folder, epoch.chunk(), epoch.thread(period=0).free(1, 5).block(
        3, 1000, 0x300, at_us=60 * 10**6).chunk())
    assert rows(top(path)) == {"m+0x300": 100}
    assert rows(top("-e", "live", path)) == {"m+0x200": 50, "m+0x300": 50}
    assert rows(top("-e", "peak", path)) == {"m+0x100": 75, "m+0x200": 25}
    assert "--event can be: alloc, live, peak" in xagent("top", "-e", "cpu", path, status=1).stderr


def test_top_counts_only_the_part_of_a_wait_that_lies_in_its_window(folder):
    epoch = xag.locks().lock(0, (0, 64), 60 * 10**6, 0x100, at_us=60 * 10**6)
    epoch.thread(2).stuck((0, 64), 0x200, at_us=60 * 10**6, since_us=1)
    screen = top(xag.save(folder, epoch.thread(time_us=60 * 10**6).chunk()))
    assert "10.0 s of lock waiting" in screen
    assert rows(screen) == {"m+0x100": 50, "m+0x200": 50}


@pytest.mark.parametrize("event", ["cpu", "wall", "wait", "alloc", "live"])
def test_top_agrees_with_report_on_a_short_run(folder, event):
    script = "import time\ndef fill(): return [bytes(999) for _ in range(30000)]\n" \
             "kept = fill(); time.sleep(0.05)"
    recording = record(folder, [sys.executable, "-c", script], unprivileged=False,
                       settings={"event": {"wait": "wall", "live": "alloc"}.get(event, event)})
    shown = rows(run([BUILD / "xagent", "top", "--last=600", "-e", event, recording.path],
                     env={"COLUMNS": 200}).stdout)
    reported = run([BUILD / "xagent", "report", "-e", event, "--json", recording.path]).stdout
    report = json.loads(reported)
    first = report["rows"][0]
    assert shown[first["name"].split()[0]] == pytest.approx(100 * first["self"] / report["total"],
                                                            abs=0.06)


@contextlib.contextmanager
def recording_in_background(folder, *flags):
    command = [stage() / "xagent", "record", *flags, "--", sys.executable, "-c", TICKING]
    with start(command, cwd=folder) as recorder:
        try:
            yield recorder
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)


def states(handle):
    result = run([BUILD / "xagent", "status", "--json", handle], status=None)
    return [row["sampling"] for row in json.loads(result.stdout or "{}").get("processes", [])]


@pytest.mark.parametrize("output, flags, handle", [
    ("app.xag", ["--rotate-time=1s"], "pid"), ("app.xag", ["--rotate-time=1s"], "path"),
    ("app-%p.xag", [], "pid"), ("app.xag", [], "folder"),
    *(pytest.param(*case, marks=pytest.mark.soak) for case in [
        ("app.xag", [], "pid"), ("app", ["--rotate-time=1s"], "path"),
        ("app.xag", ["--rotate-time=1s"], "folder"), ("app-%p.xag", [], "path")])])
def test_every_handle_reaches_all_processes(folder, output, flags, handle):
    with recording_in_background(folder, "--paused", "-o", output, *flags) as recorder:
        target = {"pid": recorder.pid, "path": folder / output, "folder": folder}[handle]
        eventually(lambda: states(target), [False, False].__eq__)
        xagent("start", target)
        eventually(lambda: states(target), [True, True].__eq__)
        assert re.search(r"sampling +cpu at 999 Hz +\S*app", xagent("status", target).stdout)
        eventually(lambda: run([BUILD / "xagent", "top", target]).stdout,
                   lambda screen: re.match("Live.* and 1 more", screen) and "tick" in rows(screen))
        xagent("stop", target)
        eventually(lambda: states(target), [False, False].__eq__)
    eventually(lambda: run([BUILD / "xagent", "status", folder]).stdout,
               lambda text: "No process is writing" in text)


def test_record_explains_that_there_is_no_attaching():
    for words in ["-p", "1"], ["-F", "99", "--pid=1"]:
        assert "xagent start PID" in xagent("record", *words, status=2).stderr


def test_without_a_terminal_top_runs_a_command_and_prints_its_last_screen(folder):
    script = "def work(): return sum(range(3 * 10**6))\nprint(work()); exit(3)"
    result = xagent("top", "--", sys.executable, "-c", script, cwd=folder, status=3,
                    env={"XAGENT_LIBRARY": stage() / "libxagent.so"})
    assert result.stdout.startswith("4499998500000\nEnded") and "work" in rows(result.stdout)
    assert Recording(*folder.glob("*.xag")).weight("work") > 0


class Tmux:
    def __init__(self, folder):
        self.folder = folder

    def __call__(self, *words):
        return run(["tmux", "-u", "-f/dev/null", "-S", self.folder / "socket", *words],
                   env={"LC_ALL": "C.UTF-8", "SHELL": "/bin/sh",
                        "XAGENT_LIBRARY": stage() / "libxagent.so"}).stdout

    def top(self, *words):
        line = shlex.join(map(str, [XAGENT, "top", "--interval=100ms", *words]))
        self("new-session", "-d", "-x80", "-y24", "-c", self.folder,
             f"trap : INT; {line}; echo status $?; sleep 60")

    def shows(self, pattern, keys=""):
        if keys:
            self("send-keys", *keys.split())
        return eventually(lambda: self("capture-pane", "-p"),
                          lambda screen: re.search(pattern, screen, re.S))


@pytest.fixture
def tmux(folder):
    require("tmux")
    terminal = Tmux(folder)
    yield terminal
    terminal("kill-server")


def test_keys_switch_the_view_and_names_stay_text_at_any_size(folder, tmux):
    epoch = xag.Epoch().event(1, "page-faults").module().thread(name="\x1b[2J線程")
    epoch.sample(0x10, 0x100, times=30).thread(2, "other", tid=101).sample(0x20, 0x100, times=10)
    epoch.thread(3, event=1, period=1).sample(0x300, times=5)
    tmux.top(xag.save(folder, epoch.chunk()))
    tmux.shows(r"\[cpu\].*100\.0% +100\.0% +40\.0 ms  m\+0x100")
    tmux.shows(r"Callers of m\+0x100.*75\.0% +30\.0 ms  m\+0x10 .*25\.0% +10\.0 ms  m\+0x20", "c")
    tmux.shows(r"75\.0% +30\.0 ms  \\x1b\[2J線程 100 {24}app 100", "t")
    assert "m+0x10 " not in tmux.shows(r"thread other 101.*m\+0x20", "Down Enter")
    tmux.shows(r"0\.0% +75\.0% +30\.0 ms  m\+0x10 ", "Left s")
    for width, height in (1, 1), (7, 2), (200, 60), (20, 3):
        tmux("resize-window", f"-x{width}", f"-y{height}")
    tmux.shows(r"100\.0% m\+0x100")
    tmux("resize-window", "-x80", "-y24")
    tmux.shows(r"\[page-faults\].*m\+0x300.*q quit", "e")
    assert "m+0x300" not in tmux.shows("status 0", "q")


def test_top_follows_growth_and_new_pieces_and_can_pause(folder, tmux):
    xag.save(folder, second_of(0x100, 0), name="a.000001.xag")
    tmux.top("--last=0.9", folder / "a.xag")
    tmux.shows("0x100")
    with open(folder / "a.000001.xag", "ab", buffering=0) as file:
        torn = second_of(0x200, 1)
        file.write(torn[:30])
        time.sleep(0.25)
        file.write(torn[30:])
    assert "0x100" not in tmux.shows("0x200")
    tmux.shows("PAUSED", "Space")
    xag.save(folder, second_of(0x300, 2), name="a.000002.xag")
    time.sleep(0.25)
    assert "0x300" not in tmux.shows("0x200")
    tmux.shows("0x300", "Space")
    # So many stacks that top begins anew, in the middle of an epoch.
    epoch = xag.Epoch(epoch=3).module().thread(time_us=3 * 10**6)
    for root in range(120):
        epoch.sample(0x1000 + root, *[0x20] * 1000, 0x400)
    with open(folder / "a.000002.xag", "ab", buffering=0) as file:
        file.write(epoch.chunk())
        tmux.shows(r"120 ms  m\+0x400")
        file.write(epoch.thread(time_us=9 * 10**6).sample(0x1000, 0x20, 0x20, 0x500).chunk())
    assert "damaged" not in tmux.shows(r"100\.0% +1\.00 ms  m\+0x500")


def test_a_command_cannot_write_over_the_screen_and_its_recording_stays(folder, tmux):
    script = "print('said', flush=True)\n" + TICKING.replace("os.fork()", "")
    tmux.top("-o", "kept.xag", "-e", "wall", "--", sys.executable, "-c", script)
    assert "said" not in tmux.shows(r"Live.*tick")
    tmux("resize-window", "-x80", "-y60")
    tmux.shows("said.*kept.xag.*status 0", "q")
    assert Recording(folder / "kept.xag").weight("tick") > 0


def test_ctrl_c_reaches_the_command_once(tmux):
    script = "import signal as s; s.pthread_sigmask(s.SIG_BLOCK, [2])\n" \
             "def ready(): sum(range(10**5)); return s.sigtimedwait([2], 0.02)\n" \
             "any(ready() for _ in range(3000))\n" \
             "print('again:', s.sigtimedwait([2], 1)); exit(7)"
    tmux.top("--", sys.executable, "-c", script)
    tmux.shows("ready +<string>")
    tmux("resize-window", "-x80", "-y60")
    tmux.shows("again: None.*status 7", "C-c")


@contextlib.contextmanager
def on_terminal(*words):
    """The process, the terminal's own end, and a function that waits for some output."""
    master, terminal = pty.openpty()
    seen = bytearray()

    def read():
        while select.select([master], [], [], 0)[0]:
            seen.extend(os.read(master, 65536))
        return seen

    with start(words, stdin=terminal, stdout=terminal, stderr=terminal, env={"TERM": "xterm"},
               preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) as process:
        try:
            yield process, terminal, lambda text: eventually(read, lambda data: text in data)
        finally:
            process.kill()
            os.close(master)
            os.close(terminal)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_a_signal_leaves_the_terminal_as_it_was(folder, number):
    with on_terminal(XAGENT, "top", xag.save(folder, second_of(0x100, 0))) as (process, tty, wait):
        wait(b"m+0x100")
        assert not termios.tcgetattr(tty)[3] & termios.ECHO
        process.send_signal(number)
        process.wait(60)
        wait(b"\x1b[?1049l")
        assert termios.tcgetattr(tty)[3] & termios.ECHO


def test_progress_is_shown_while_one_step_takes_long(folder):
    """The symbol server is a socket that accepts nothing, so naming one module hangs."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"DEBUGINFOD_URLS=http://127.0.0.1:{server.getsockname()[1]}"
        path = xag.save(folder, second_of(0x100, 0))
        with on_terminal("env", url, f"HOME={folder}", XAGENT, "report", path) as (_, _, wait):
            wait(b"naming the code of m (1 s)")
