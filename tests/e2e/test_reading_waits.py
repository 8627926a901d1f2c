"""The states of wall time, the event wait, wait sites and idle threads."""
import json
import re

import pytest

import xag
from support import record, require, run, stage, xagent
from xag import OFF_CPU, READY, TELLS_READY, save, started

MS = 1_000_000
EXACT = 1


def report(*arguments):
    return json.loads(xagent("report", "--json", *arguments).stdout)


def words(*arguments):
    return " ".join(xagent("report", *arguments).stdout.split())


def sites(*arguments):
    return {site["function"]: site for site in report(*arguments)["wait_sites"]}


def figures(*arguments):
    return {name: (site["total_ns"] / MS, site["waits"], site["longest_ns"] / MS, site["estimated"])
            for name, site in sites(*arguments).items()}


def blocked(epoch, address, ms, *details):
    return epoch.sample(address, state=OFF_CPU, weight=ms * MS, step_us=ms * 1000, details=details)


@pytest.fixture
def known(folder):
    """100 ms running, 200 ready, 300 in 30 waits, 350 in one wait of two parts, 50 sampled."""
    epoch = started(event="wall", flags=TELLS_READY).sample(1, times=100)
    epoch.sample(1, state=READY, weight=200 * MS, step_us=200_000)
    blocked(epoch, 2, 300, 30, 40 * MS, EXACT)
    blocked(epoch, 3, 250, 0, 0, EXACT)
    blocked(epoch, 3, 100, 1, 350 * MS, EXACT)
    blocked(epoch, 4, 50, 5, 0, 0)
    return save(folder, epoch.end().chunk())


def test_a_wall_report_leads_with_the_states_and_then_the_sites(known):
    text = words(known)
    assert re.search(r"10.00% 100 ms running .* 20.00% 200 ms ready .* 70.00% 700 ms waiting .*"
                     r" 50.00% 350 ms 1 350 ms \[no call\] m\+0x3 42.86% 300 ms 30 40.0 ms .*"
                     r" 7.14% 50.0 ms ~5 ~10.0 ms .* 100.00% 100 ms m\+0x1", text)
    assert "thread-second" not in text and "older agent" not in text


def test_wall_keeps_its_tables_and_keys(known):
    result = report(known)
    assert {row["name"]: row["self"] // MS for row in result["rows"] if row["self"]} == {
        "[off-cpu]": 700, "[ready]": 200, "m+0x1": 100}
    assert result["states"] == dict(running=100 * MS, ready=200 * MS, waiting=700 * MS, idle=0,
                                    unsampled=0)
    assert "70.00% 70.00% 700 ms [off-cpu]" in words("--by", "function", known)
    assert "200 ms [ready]" in words("--tree", known)
    assert report("--count", known)["total"] == 105


def test_wait_is_blocked_time_alone_and_counts_waits(known):
    result = report("--event=wait", known)
    assert (result["events"], result["total"]) == (["wall", "wait"], 700 * MS)
    assert figures("--event=wait", known) == {
        "m+0x3": (350, 1, 350, False), "m+0x2": (300, 30, 40, False), "m+0x4": (50, 5, 10, True)}
    folded = xagent("convert", "-f", "folded", "--event=wait", "--count", known).stdout
    assert sorted(folded.splitlines()) == ["app;m+0x2 30", "app;m+0x3 1", "app;m+0x4 5"]
    assert list(sites("--event=wait", "--count", known)) == ["m+0x2", "m+0x4", "m+0x3"]


def test_a_time_range_takes_its_part_of_ready_time_and_of_summed_waits(known):
    assert report("--time=250ms..450ms", known)["states"]["ready"] == 50 * MS
    assert figures("--time=250ms..450ms", known) == {"m+0x2": (150, 15, 40, True)}


def test_a_sleep_that_never_ended_is_one_wait_of_its_whole_length(folder):
    epoch = blocked(started(event="wall", flags=TELLS_READY), 2, 100, 0, 0, EXACT)
    epoch.add(xag.record(10, 2, 500_000, 100_000, 0, 0, 1, 2 * 2 + 1, 2))
    assert figures("--event=wait", save(folder, epoch.chunk())) == {"m+0x2": (500, 1, 500, False)}


def test_an_older_recording_has_waits_and_says_what_it_cannot_tell(folder):
    epoch = blocked(blocked(started(event="wall"), 2, 10), 2, 20).sample(1)
    path = save(folder, blocked(epoch, 2, 5).end().chunk())
    assert figures("--event=wait", path) == {"m+0x2": (35, 2, 30, True)}
    for event in "wall", "wait":
        text = words("--event", event, path)
        assert "cannot be divided" in text and "ready" not in text


def test_a_run_that_never_blocked_says_so(folder):
    path = save(folder, started(event="wall", flags=TELLS_READY).sample(1).end().chunk())
    assert "no thread was blocked" in words("--event=wait", path)


def test_throttling_that_several_processes_saw_counts_once(folder):
    def process(number, *spans):
        epoch = started(number, pid=number, event="wall", flags=TELLS_READY).sample(1)
        for since, until, group in spans:
            seconds = until - since
            epoch.add(xag.record(24, until * 10**6, since * 10**6, group, 10 * seconds,
                                 4 * seconds, 200 * MS * seconds))
        return epoch.end().chunk()
    path = save(folder, process(1, (0, 1, 7), (1, 2, 7)), process(2, (1, 3, 7)),
                process(3, (0, 1, 8)))
    assert report(path)["cgroup_throttling"] == dict(periods=40, throttled_periods=16,
                                                     throttled_ns=800 * MS)
    assert "in 16 of 40 periods, for 800 ms" in words(path)


def test_only_threads_that_wait_for_work_are_idle(folder):
    path = record(folder, [stage() / "programs/kinds_of_threads"], settings={"event": "wall"}).path
    for event in "wall", "wait":
        result = report("--event", event, path)
        assert result["idle_threads"] == 3
        assert {(site["function"], site["call"], site["idle"]) for site in result["wait_sites"]
                if site["total_ns"] > 150 * MS} == {
            ("pool_worker", "sem_wait", True), ("event_thread", "epoll_wait", True),
            ("wants_mutex", "pthread_mutex_lock", False), ("wants_input", "read", False),
            ("HomeMadeLockAcquire", "sem_wait", False), ("wants_answer", "poll", False),
            ("on_signal", "read", False), ("main", "usleep", False)}
        text = words("--event", event, path)
        assert "in 3 idle threads" in text and not re.search("sem_wait pool_worker", text)
        assert re.search(r"pool_worker \S+ \(idle\)", words("--event", event, "--idle", path))


def test_the_only_thread_of_a_program_is_never_idle(folder):
    command = ["sh", "-c", f"{stage()}/programs/kinds_of_threads alone; sleep 0.1"]
    result = report(record(folder, command, settings={"event": "wall"}).path)
    assert result["idle_threads"] == 0
    assert "epoll_wait" in [site["call"] for site in result["wait_sites"]]


@pytest.mark.parametrize("variant", ["stripped", "in a library"])
def test_a_site_is_in_the_programs_own_code(folder, variant):
    require("cc")
    (folder / "work.c").write_text("""#include <unistd.h>
        static __attribute__((noinline)) int nap(void) { return usleep(100000) + 1; }
        int wait_a_while(void) { return nap() - 1; }
        int work(void) { return wait_a_while() != 0; }""")
    (folder / "main.c").write_text("int work(void); int main(void) { return work(); }")
    build = {"stripped": "cc -s -rdynamic -o app main.c work.c",
             "in a library": "cc -g -shared -fPIC -o libwork.so work.c && "
                             "cc -o app main.c ./libwork.so"}[variant]
    run(["sh", "-c", build], cwd=folder)
    site = report(record(folder, ["./app"], settings={"event": "wall"}).path)["wait_sites"][0]
    assert site["call"] == "usleep"
    if variant == "stripped":
        assert site["function"].startswith("app+0x") and site["caller"] == "work"
    else:
        assert (site["function"], site["module"], site["line"]) == ("nap", "libwork.so", 2)
