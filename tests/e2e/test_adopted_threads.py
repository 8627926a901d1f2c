"""Threads that pthread_create's wrapper does not start. The truth is each thread's own clock."""
import pytest

from support import BUILD, Recording, perf_is_allowed, record, run, stage

NOT_AVAILABLE = 77
ROUTINES = {
    "deepbind": "worker", "deepbind-abrupt": "worker", "deepbind-early": "worker",
    "dlmopen": "worker", "dlmopen-abrupt": "worker", "dlmopen-early": "worker",
    "deepbind-c11": "c11_worker", "dlmopen-c11": "c11_worker",
    "timer": "notified", "queue": "notified",
    "clone": "cloned", "clone-no-tls": "cloned", "clone-abrupt": "cloned",
}
MODES = {
    "timer": {"clock": "timer"}, "hrtimer": {"clock": "hrtimer"}, "dwarf": {"unwind": "dwarf"},
    "all": {"event": "all"}, "fast": {"hz": 10000},
}


def record_kind(folder, kind, deny=None, **settings):
    recording = record(folder, [stage() / "programs/unwrapped_threads", kind], deny=deny,
                       settings=settings, status=None)
    if recording.result.returncode == NOT_AVAILABLE:
        pytest.skip(f"this system does not offer {kind}")
    assert recording.result.returncode == 0, recording.result.stderr
    return recording


def truth_ns(recording):
    """The thread's CPU time, and its life."""
    return [int(word) * 1000 for word in recording.result.stdout.split()]


def sampled(recording, *names):
    return recording.weight(*names) - recording.weight(*names, "[unsampled]")


def warnings(recording):
    return [note for note in recording.info["notes"] if "is not sampled" in note]


def check_cpu_time(folder, kind, **settings):
    recording = record_kind(folder, kind, **settings).of("cpu")
    cpu_ns, _ = truth_ns(recording)
    assert sampled(recording, ROUTINES[kind]) == pytest.approx(cpu_ns, rel=0.15)
    assert recording.weight(ROUTINES[kind], "spin_bare") >= 0.5 * cpu_ns
    assert recording.weight("[truncated]") <= 0.02 * cpu_ns
    assert recording.weight() == pytest.approx(recording.info["cpu_ns"], rel=0.05)
    assert recording.weight() <= cpu_ns + 50e6, "time was counted twice"
    assert warnings(recording) == []


@pytest.mark.parametrize("kind", ROUTINES)
def test_cpu_time_is_sampled_while_main_sleeps(folder, kind):
    check_cpu_time(folder, kind)


@pytest.mark.parametrize("kind, mode", [("dlmopen-abrupt", "hrtimer"), ("clone-no-tls", "dwarf"),
                                        ("clone-no-tls", "all")])
def test_cpu_time_in_other_modes(folder, kind, mode):
    check_cpu_time(folder, kind, **MODES[mode])


@pytest.mark.soak
@pytest.mark.parametrize("deny", [None, "kill"])
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("kind", ROUTINES)
def test_cpu_time_of_every_kind_in_every_mode(folder, kind, mode, deny):
    check_cpu_time(folder, kind, deny=deny, **MODES[mode])


@pytest.mark.parametrize("kind", ["deepbind", "dlmopen-abrupt"])
def test_wall_time_is_whole_and_a_sleep_that_must_not_be_woken_is_unsampled(folder, kind):
    recording = record_kind(folder, kind, event="wall")
    cpu_ns, life_ns = truth_ns(recording)
    assert sampled(recording, "worker") == pytest.approx(cpu_ns, rel=0.25)
    assert recording.weight("worker") == pytest.approx(life_ns, rel=0.25)
    assert recording.weight("worker", "[unsampled]") >= 45e6
    assert any("could end their sleeps" in note for note in recording.info["notes"])


def test_a_notified_thread_has_its_sleeps_placed(folder):
    recording = record_kind(folder, "timer", event="wall")
    assert recording.off_cpu("notified", "usleep") >= 45e6


@pytest.mark.parametrize("kind", ["dlmopen", "timer"])
def test_counters_count(folder, kind):
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")
    recording = record_kind(folder, kind, event="page-faults", period=10)
    assert sampled(recording, "work") == pytest.approx(2000, rel=0.1)


def test_a_running_thread_is_found_and_its_past_counts_once(folder):
    recording = record_kind(folder, "unseen")
    assert recording.weight("unseen", "spin_bare") >= 0.5 * truth_ns(recording)[0]
    assert recording.weight() == pytest.approx(recording.charged_ns, rel=0.1)
    assert warnings(recording) == []


def test_a_thread_that_is_found_on_its_way_to_the_wrapper_counts_once(folder):
    program = stage() / "programs/slow_thread_wrapper"
    result = run([program], env={"LD_PRELOAD": f"{BUILD}/libxagent.so {program}.plugin.so",
                                 "XAGENT_OUTPUT": folder / "test.xag"})
    cpu_ns = int(result.stdout.split()[0]) * 1000
    assert Recording(folder / "test.xag").weight() == pytest.approx(cpu_ns, rel=0.1)


def test_a_callback_of_aio_is_found_while_main_works(folder):
    recording = record_kind(folder, "aio")
    assert recording.weight("notified", "spin_bare") >= 0.25 * truth_ns(recording)[0]


@pytest.mark.parametrize("kind, name, reason", [
    ("unseen-blocking", "hidden", "blocks SIGURG"),
    ("bare-clone", "unwrapped_threa", "bare system call"),
    ("io_uring", "iou-sqp-", "worker of io_uring"),
])
def test_what_cannot_be_sampled_keeps_its_time_and_is_named(folder, kind, name, reason):
    recording = record_kind(folder, kind)
    [warning] = warnings(recording)
    assert f'"{name}' in warning and reason in warning
    least_ns = truth_ns(recording)[0] if kind != "io_uring" else 80e6
    assert recording.weight("[unsampled]") >= 0.95 * least_ns


def test_a_library_keeps_the_pthread_sigmask_that_it_brings(folder):
    sources = {
        "own.so": "int pthread_sigmask(int how, void *set, void *old) { return 42; }",
        "plugin.so": "int pthread_sigmask(int, void *, void *);"
                     "int ask(void) { return pthread_sigmask(0, 0, 0); }",
        "host": "#include <dlfcn.h>\nint main(void) { return ((int (*)(void))dlsym("
                'dlopen("./plugin.so", RTLD_NOW | RTLD_DEEPBIND), "ask"))(); }',
    }
    flags = {"own.so": ["-shared"], "plugin.so": ["-shared", "./own.so"], "host": ["-ldl"]}
    for name, text in sources.items():
        (folder / "source.c").write_text(text)
        run(["cc", "-D_GNU_SOURCE", "-fPIC", "-Wl,--no-as-needed", "source.c", *flags[name], "-o",
             name], cwd=folder)
    assert record(folder, [folder / "host"], status=None).result.returncode == 42
