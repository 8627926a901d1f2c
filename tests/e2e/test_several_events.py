"""One run, several profiles: each against what the kernel counted for the same functions."""
import json
import os

import pytest

from support import BUILD, Recording, perf_is_allowed, record, run, stage, xagent

FAULTS, CPU, WALL = range(3)


def need_perf():
    if not perf_is_allowed():
        pytest.skip("perf_event_open is denied here")


def record_work(folder, **options):
    recording = record(folder, [stage() / "programs/faults_and_work"], **options)
    rows = (line.split() for line in recording.result.stdout.splitlines())
    return recording, {name: [float(number) for number in numbers] for name, *numbers in rows}


def check_cpu(recording, truth):
    cpu = recording.of("cpu")
    assert cpu.weight() == pytest.approx(recording.charged_ns, rel=0.05)
    assert cpu.weight("compute") == pytest.approx(truth["compute"][CPU], rel=0.05)
    assert cpu.weight("nap") < 0.02 * cpu.weight()
    assert cpu.info["cpu_ns"] == pytest.approx(recording.charged_ns, rel=0.05)


def check_faults(recording, truth):
    faults = recording.of("page-faults")
    assert faults.info["unit"] == "events"
    assert faults.weight("fault") == pytest.approx(truth["fault"][FAULTS], rel=0.05)
    assert faults.weight("compute") < 0.02 * faults.weight()


def check_wall(recording, truth):
    for name in ("compute", "nap"):
        assert recording.of("wall").weight(name) == pytest.approx(truth[name][WALL], rel=0.05)


CHECKS = {"cpu": check_cpu, "page-faults": check_faults, "wall": check_wall}


@pytest.mark.parametrize("events, settings", [
    ("cpu,page-faults", {}),
    ("page-faults,cpu", {"period": 100}),
    ("cpu,page-faults", {"clock": "timer"}),
    ("cpu,wall", {}),
    ("wall,cpu", {"clock": "hrtimer"}),
    ("wall,page-faults,cpu", {}),
], ids=str)
def test_each_event_of_a_mix_is_right(folder, events, settings):
    if "page-faults" in events:
        need_perf()
    recording, truth = record_work(folder, settings={"event": events, **settings})
    assert recording.info["events"][0] == events.split(",")[0]
    for event in events.split(","):
        CHECKS[event](recording, truth)


def test_two_counters_keep_their_own_counts(folder):
    need_perf()
    recording, truth = record_work(folder, settings={"event": "major-faults,minor-faults"})
    assert recording.of("minor-faults").weight("fault") == \
        pytest.approx(truth["fault"][FAULTS], rel=0.05)
    assert recording.of("major-faults").info["total"] < 100


def test_a_repeated_flag_adds_to_the_list_and_replaces_the_variable(folder):
    need_perf()
    run([BUILD / "xagent", "record", "-o", "test.xag", "-e", "CPU", "--event=faults, cpu", "true"],
        cwd=folder, env={"XAGENT_EVENT": "wall"})
    assert Recording(folder / "test.xag").info["events"] == ["cpu", "page-faults"]


def test_an_event_that_cannot_be_had_is_named_and_the_others_go_on(folder):
    command = [stage() / "workloads/noperf", "kill", stage() / "xagent", "record", "-o", "test.xag",
               "-e", "page-faults,cpu", stage() / "workloads/shares", 0.2]
    result = run(command, cwd=folder, unprivileged=True)
    recording = Recording(folder / "test.xag")
    assert recording.info["events"] == ["cpu"] and recording.weight("burn") > 0
    for text in (result.stderr, " ".join(recording.info["notes"])):
        assert text.count("Cannot sample page-faults") == 1 and "goes on without it" in text


@pytest.mark.parametrize("events", ["cpu,nonsense", ",", "r1,r2,r3,r4,r5,r6,r7,r8,r9"])
def test_a_bad_list_is_refused_whole(folder, events):
    result = xagent("record", "-e", events, "true", cwd=folder, status=2)
    assert "--event" in result.stderr and os.listdir(folder) == []


def test_every_event_lasts_through_fork_exec_and_rotation(folder):
    need_perf()
    program = stage() / "programs/faults"
    result = record(folder, ["sh", "-c", f"{program}; exec {program}"],
                    settings={"event": "cpu,page-faults", "rotate_size": "4k", "period": 10}).result
    assert len(os.listdir(folder)) > 1
    info = json.loads(xagent("info", "--json", "--event", "page-faults", folder).stdout)
    assert info["total"] == pytest.approx(sum(map(int, result.stdout.split())), rel=0.05)


@pytest.mark.parametrize("events, version", [("cpu", 1), ("cpu,wall", 2)])
def test_only_chunks_that_an_older_reader_would_misread_say_version_2(folder, events, version):
    recording = record(folder, [stage() / "workloads/shares", 0.2], settings={"event": events})
    assert chunk_versions(recording.path) == {version}


def chunk_versions(path):
    frames = path.read_bytes().split(b"\x04\x22\x4d\x18")[1:]
    assert len(frames) > 1
    return {frame[frame.index(b"XAG") + 3] for frame in frames}


def test_wall_and_cpu_never_lock_in_phase(folder):
    """With equal periods, one clock's signal could hide each of the other's for a whole run."""
    need_perf()
    for _ in range(20):
        result = record(folder, [stage() / "programs/service", "before", 100],
                        settings={"event": "cpu,wall"})
        assert result.info["samples"] >= 0.6 * 100


@pytest.mark.parametrize("period, warns", [(1, True), (1000, False)])
def test_a_counter_that_distorts_the_cpu_profile_is_named(folder, period, warns):
    need_perf()
    recording = record(folder, [stage() / "programs/faults"],
                       settings={"event": "cpu,page-faults", "period": period})
    assert any("overstate the code" in note for note in recording.info["notes"]) == warns


def test_context_switches_beside_wall_come_with_a_warning(folder):
    if os.geteuid() != 0:
        pytest.skip("not running as root")
    need_perf()
    recording = record(folder, ["true"], unprivileged=False, settings={"event": "cs,wall"})
    assert any("woke a sleeping thread" in note for note in recording.info["notes"])


@pytest.mark.parametrize("events", ["page-faults", "cpu,page-faults"])
def test_the_heading_of_a_counter_gives_its_period_and_no_clock(folder, events):
    need_perf()
    path = record(folder, [stage() / "programs/faults"],
                  settings={"event": events, "period": 100}).path
    heading = xagent("report", "--event", "page-faults", path).stdout.splitlines()
    assert heading[1] == "One sample in 100 page-faults"
    if "cpu" in events:
        assert "samples a CPU-second" in xagent("report", path).stdout.splitlines()[1]
