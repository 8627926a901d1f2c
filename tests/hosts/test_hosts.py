"""Each host does something that has broken profilers, and checks that it came to no harm.

expected.tsv has the least milliseconds in spin_marker that its profile must hold, so that an agent
cannot pass by not sampling.
"""
import os

import pytest

from support import ROOT, Recording, perf_is_allowed, record, stage

EXPECTED_MS = {
    name: int(least)
    for name, least, _ in (line.split("\t") for line in (ROOT / "tests/hosts/expected.tsv").open())
}
HOSTS = sorted(EXPECTED_MS)
INTERRUPTING_MODES = {"hrtimer": {"clock": "hrtimer"}, "wall": {"event": "wall"}}


def check_host(folder, host, *arguments, **options):
    recording = record(folder, [stage() / "hosts" / host, *arguments], timeout=60, **options)
    assert recording.result.stdout.splitlines()[-1:] == ["ok"]
    assert recording.weight("spin_marker") >= EXPECTED_MS[host] * 1e6
    assert sorted(os.listdir(folder)) == ["test.xag"], "a core file or a second recording"
    return recording


def need_root():
    if os.geteuid() != 0:
        pytest.skip("not running as root")


def need_perf_unless(deny):
    """Else the case would run on timers, and pass for one of perf."""
    if deny is None and not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")


def test_every_host_is_listed():
    sources = {path.stem for pattern in ("*.c", "*.cc")
               for path in (ROOT / "tests/hosts").glob(pattern)}
    assert sources == set(HOSTS)


@pytest.mark.parametrize("deny", [None, "kill"], ids=["perf", "kill"])
@pytest.mark.parametrize("host", HOSTS)
def test_host_is_unharmed_and_profiled(folder, host, deny):
    need_perf_unless(deny)
    check_host(folder, host, deny=deny)


@pytest.mark.parametrize("mode", INTERRUPTING_MODES)
@pytest.mark.parametrize("host", ["blocking_calls", "no_eintr", "sigurg_awaited", "sigurg_handled",
                                  "spawn_family", "cxx_cancel", "exec_inherits",
                                  "seccomp_allow_list", "symbol_versions", "cloned_threads",
                                  "isolated_threads", "notified_threads"])
def test_waiting_host_is_unharmed_by_the_clocks_that_interrupt(folder, host, mode):
    check_host(folder, host, deny="eperm", settings=INTERRUPTING_MODES[mode])


def check_host_with_libunwind(folder, host, deny=None, **settings):
    recording = check_host(folder, host, deny=deny, settings={"unwind": "dwarf", **settings})
    assert not any("libunwind" in note for note in recording.info["notes"])


@pytest.mark.parametrize("host", ["cxx_exceptions", "dlopen_churn", "early_threads", "fd_lowest",
                                  "fork_storm", "seccomp_allow_list", "tight_limits"])
def test_host_is_unharmed_by_libunwind(folder, host):
    check_host_with_libunwind(folder, host)


def check_host_with_hooks(folder, host, interval=None, **options):
    settings = {"event": "cpu,alloc"} | ({} if interval is None else {"alloc_interval": interval})
    return check_host(folder, host, settings=settings, **options)


@pytest.mark.parametrize("host", ["alloc_after_fork", "alloc_early_and_late", "alloc_in_dlsym",
                                  "alloc_in_handler", "cxx_exceptions", "early_threads",
                                  "seccomp_allow_list"])
def test_host_is_unharmed_when_every_allocation_is_recorded(folder, host):
    check_host_with_hooks(folder, host, interval=0)


@pytest.mark.parametrize("host", ["dlopen_churn", "exec_chain", "malloc_storm"])
def test_host_is_unharmed_by_the_hooks(folder, host):
    check_host_with_hooks(folder, host)


@pytest.mark.parametrize("host", [host for host in HOSTS if host.startswith("lock_")])
def test_locks_keep_their_semantics(folder, host):
    recording = check_host(folder, host, settings={"event": "cpu,lock"})
    assert recording.of("lock-holder").weight() == \
        pytest.approx(recording.of("lock").weight(), rel=0.05, abs=1e6)


@pytest.mark.parametrize("host", ["blocking_calls", "early_threads", "lock_cancelled",
                                  "lock_timeouts", "seccomp_allow_list"])
def test_host_is_unharmed_by_all_events(folder, host):
    check_host(folder, host, settings={"event": "all"})


def test_failed_calls_allocate_nothing_and_free_nothing(folder):
    recording = check_host_with_hooks(folder, "alloc_failures", interval=0)
    assert recording.of("alloc").weight("fail_to_allocate") == 0
    assert recording.of("live").weight("keep_blocks") == 2 << 20


def test_blocks_are_counted_after_bad_alloc(folder):
    recording = check_host_with_hooks(folder, "cxx_bad_alloc", interval=0)
    assert recording.of("live").weight("keep_block") == 1 << 20


@pytest.mark.parametrize("host", ["drop_and_exec", "setuid_chdir"])
def test_recording_is_reached_after_giving_up_root(folder, host):
    need_root()
    check_host(folder, host, unprivileged=False)


def test_no_descriptor_exists_even_for_a_moment(folder):
    need_perf_unless(deny=None)
    check_host(folder, "fd_lowest", "race", settings={"hz": 10000})


def test_libraries_at_one_address_keep_their_own_names_and_rules(folder):
    recording = check_host(folder, "plugin_same_address")
    for plugin in ("plugin_one", "plugin_two"):
        assert recording.weight("main", plugin, "spin_marker") == pytest.approx(240e6, rel=0.2)
    assert recording.info["truncated_stacks"] <= 2


def test_coroutine_stacks_are_walked_to_their_entry(folder):
    recording = check_host(folder, "coroutines")
    assert recording.weight("coroutine", "spin_marker") >= 0.98 * recording.weight("spin_marker")
    assert recording.weight("[truncated]", "spin_marker") == 0


def test_very_deep_stacks_lower_the_rate_and_keep_the_total(folder):
    recording = check_host(folder, "deep_recursion", settings={"hz": 10000, "unwind": "dwarf"})
    assert recording.weight("[truncated]", "spin_marker") == recording.weight("spin_marker")
    assert recording.weight() == pytest.approx(recording.charged_ns, rel=0.05)
    assert recording.info["handler_ns"] < 0.15 * recording.info["cpu_ns"]


def test_children_of_clone_and_raw_execs_count_once(folder):
    recording = check_host(folder, "raw_processes")
    assert recording.weight() == pytest.approx(recording.charged_ns, rel=0.1)


def test_handlers_are_sampled_on_whatever_stack_they_asked_for(folder):
    recording = check_host(folder, "altstack_habits")
    assert recording.weight("main", "on_own_stack", "spin_marker") >= 40e6
    assert recording.weight("main", "on_thread_stack", "spin_marker") >= 40e6


def test_a_sandbox_that_ends_the_recording_is_named(folder):
    recording = check_host(folder, "seccomp_allow_list")
    assert any("seccomp filter that leaves" in note for note in recording.info["notes"])


def test_a_refused_filter_changes_nothing(folder):
    recording = check_host(folder, "seccomp_refused")
    assert not any("seccomp filter that leaves" in note for note in recording.info["notes"])


def test_a_child_opens_its_own_file_under_a_filter_that_kills_on_flock(folder):
    record(folder, [stage() / "hosts/seccomp_refused"], settings={"output": folder / "%p.xag"})
    weights = [Recording(path).weight("spin_marker") for path in folder.glob("*.xag")]
    assert len(weights) == 2 and min(weights) >= 70e6


@pytest.mark.soak
@pytest.mark.parametrize("hz", [999, 10000])
@pytest.mark.parametrize("deny", [None, "eperm", "kill"])
@pytest.mark.parametrize("user", ["root", "nobody"])
@pytest.mark.parametrize("host", HOSTS)
def test_host_matrix(folder, host, user, deny, hz):
    need_perf_unless(deny)
    if user == "root":
        need_root()
    check_host(folder, host, deny=deny, settings={"hz": hz}, unprivileged=user != "root")


@pytest.mark.soak
@pytest.mark.parametrize("hz", [999, 10000])
@pytest.mark.parametrize("mode", INTERRUPTING_MODES)
@pytest.mark.parametrize("host", HOSTS)
def test_host_with_the_clocks_that_interrupt(folder, host, mode, hz):
    check_host(folder, host, settings={"hz": hz, **INTERRUPTING_MODES[mode]})


@pytest.mark.soak
@pytest.mark.parametrize("hz", [999, 10000])
@pytest.mark.parametrize("deny", [None, "kill"])
@pytest.mark.parametrize("host", HOSTS)
def test_host_matrix_with_libunwind(folder, host, deny, hz):
    need_perf_unless(deny)
    check_host_with_libunwind(folder, host, deny, hz=hz)


@pytest.mark.soak
@pytest.mark.parametrize("interval", [None, 0])
@pytest.mark.parametrize("host", HOSTS)
def test_host_with_the_hooks(folder, host, interval):
    check_host_with_hooks(folder, host, interval)


@pytest.mark.soak
@pytest.mark.parametrize("host", HOSTS)
def test_host_with_all_events(folder, host):
    check_host(folder, host, settings={"event": "all"})


@pytest.mark.soak
@pytest.mark.parametrize("run", range(20))
@pytest.mark.parametrize("host", HOSTS)
def test_host_again_and_again(folder, host, run):
    check_host(folder, host, settings={"hz": 10000})
