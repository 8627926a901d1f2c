"""The recording outlives its program, and the file is safe from and for its neighbours."""
import os
import re
import resource
import shutil
import signal
import stat

import pytest

from support import ROOT, Recording, preloaded, record, require, run, stage, start

WORK_NS = 2 * 450e6


def endings(folder, ending, **options):
    return record(folder, [stage() / "programs/endings", ending], **options)


@pytest.mark.parametrize("ending", ["exit", "_exit", "quick_exit", "exec"])
def test_an_orderly_end_loses_nothing(folder, ending):
    recording = endings(folder, ending)
    assert recording.weight() >= WORK_NS + (50e6 if ending == "exit" else 0)
    assert recording.weight("work_then_sleep") == pytest.approx(450e6, rel=0.03)
    assert (recording.weight("last_work") > 40e6) == (ending == "exit")
    assert recording.info["unfinished_images"] == 0


@pytest.mark.parametrize("deny", [None, "eperm"])
@pytest.mark.parametrize("ending, number", [
    ("kill", signal.SIGKILL), ("abort", signal.SIGABRT), ("segfault", signal.SIGSEGV)])
def test_a_violent_end_loses_at_most_100_ms_a_thread(folder, ending, number, deny):
    recording = endings(folder, ending, deny=deny, status=-number)
    for thread in ("main", "work_then_sleep"):
        assert recording.weight(thread) >= 350e6
    assert recording.info["unfinished_images"] == 1


def test_a_live_recording_can_be_read_and_is_not_disturbed(folder):
    path = folder / "test.xag"
    with start(preloaded([stage() / "programs/endings", "linger"], output=path)) as first:
        try:
            assert first.stdout.readline() == "ok\n"
            assert Recording(path).weight("spin_marker") >= WORK_NS - 200e6
            before = path.read_bytes()
            second = record(folder, ["/bin/true"], unprivileged=False)
        finally:
            first.kill()
    assert path.read_bytes() == before and not (folder / "test.xag.old").exists()
    (other,) = folder.glob("test-*.xag")
    assert str(other) in second.result.stderr and Recording(other).info["processes"] == 1


def test_children_that_are_killed_young_are_known_to_be_missing(folder):
    young = f"timeout -s KILL 0.07 {stage()}/programs/service during 5000"
    recording = record(folder, ["sh", "-c", f"{young}; {young}; {young}; true"])
    assert any(process["name"] == "service" and not process["ended"]
               for process in recording.info["process_list"])


def test_a_finished_file_is_renamed_and_the_new_one_is_private_lz4(folder):
    require("lz4")
    (folder / "test.xag").write_text("earlier")
    recording = record(folder, ["/bin/true"], unprivileged=False, umask=0)
    assert (folder / "test.xag.old").read_text() == "earlier"
    assert stat.S_IMODE(recording.path.stat().st_mode) == 0o600
    assert run(["lz4", "-dc", recording.path]).stdout.startswith("XAG\x01")


def test_a_symlink_at_the_default_name_is_not_followed(folder):
    (folder / "victim").write_text("precious")
    agent = stage() / "libxagent.so"
    run(["sh", "-c", f"ln -s victim xagent-true-$$.xag; LD_PRELOAD={agent} exec /bin/true"],
        cwd=folder)
    (path,) = folder.glob("xagent-true-*.xag")
    assert (folder / "victim").read_text() == "precious" and not path.is_symlink()


@pytest.mark.parametrize("no_arguments", [0, 1])
def test_a_recording_holds_no_environment_or_stack_contents(folder, no_arguments):
    require("lz4")
    secret = "tr0ub4dor-and-3"
    script = "local_secret=$TOKEN; i=0; while [ $i -lt 30000 ]; do i=$((i+1)); done"
    recording = record(folder, ["bash", "-c", script, *[secret] * no_arguments],
                       env={"TOKEN": secret}, settings={"no_arguments": no_arguments})
    assert recording.info["samples"] > 0
    assert secret not in run(["lz4", "-dc", recording.path]).stdout


def test_the_agent_stays_off_in_a_setuid_process(folder):
    if os.geteuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("cannot make a setuid program here")
    # The loader ignores LD_PRELOAD there, so the agent is linked in.
    (folder / "main.c").write_text("#include <unistd.h>\nint main(void) { return geteuid() != 0; }")
    run(["cc", "main.c", "-o", "program", "-Wl,--no-as-needed", stage() / "libxagent.so",
         f"-Wl,-rpath,{stage()}"], cwd=folder)
    run(["./program"], cwd=folder, unprivileged=True, status=1)
    (plain,) = folder.glob("*.xag")
    plain.unlink()
    (folder / "program").chmod(0o4755)
    run(["./program"], cwd=folder, unprivileged=True)
    assert list(folder.glob("*.xag")) == []


def test_a_file_size_limit_stops_the_recording_once_and_not_the_host(folder):
    """The first samples fit even beside a copy of the vDSO, of 5 KB. All would take 30 KB."""
    work = f"{stage()}/workloads/shares 0.4"
    recording = record(folder, ["bash", "-c", f"ulimit -f 8; {work}; {work}; {work}"],
                       settings={"hz": 4000})
    assert recording.result.stderr.count("Recording has stopped") == 1
    assert "file size limit" in recording.result.stderr
    assert len(recording.result.stdout.splitlines()) == 9
    assert recording.weight("burn") > 0 and recording.info["damaged_bytes"] == 0


def test_a_full_disk_stops_the_recording_once_and_not_the_host(folder):
    require("unshare", "mount")
    if run(["unshare", "-rm", "true"], status=None).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    (folder / "small").mkdir()
    work = " ".join(map(str, preloaded([stage() / "workloads/shares", 1], hz=10000,
                                       output="small/test.xag")))
    script = f"mount -t tmpfs -o size=12k none small && {work} && cp small/test.xag ."
    result = run(["unshare", "-rm", "sh", "-c", script], cwd=folder)
    assert result.stderr.count("Recording has stopped") == 1 and "No space left" in result.stderr
    assert len(result.stdout.splitlines()) == 3
    assert Recording(folder / "test.xag").weight("burn") > 0


def test_descendants_find_a_relative_agent_and_file_after_chdir(folder):
    shutil.copy(stage() / "libxagent.so", folder)
    result = run(["sh", "-c", f"cd /; {stage()}/workloads/shares 0.1; cd /tmp"], cwd=folder,
                 env={"LD_PRELOAD": "./libxagent.so", "XAGENT_LOG": "quiet"})
    (path,) = folder.glob("xagent-sh-*.xag")
    assert result.stderr == "" and Recording(path).weight("shares", "burn") > 80e6


def test_a_child_without_the_preload_is_left_alone(folder):
    listing = "env -u LD_PRELOAD ls /proc/self/fd"
    recording = record(folder, ["sh", "-c", listing])
    assert recording.result.stdout == run(["sh", "-c", listing]).stdout
    assert "ls" not in {process["name"] for process in recording.info["process_list"]}


def test_each_process_writes_its_own_file_if_the_path_holds_a_pid(folder):
    run(preloaded([stage() / "hosts/wait_children"], output="%e-100%%-%p.xag"), cwd=folder)
    recordings = [Recording(path) for path in folder.glob("wait_children-100%-*.xag")]
    assert [recording.info["processes"] for recording in recordings] == [1] * 5
    assert sum(recording.weight("spin_marker") > 100e6 for recording in recordings) == 4


def test_a_process_keeps_its_own_file_across_exec(folder):
    whole_run = record(folder, [stage() / "hosts/exec_chain"], settings={"output": "%p.xag"})
    (path,) = folder.iterdir()
    info = Recording(path).info
    assert (info["images"], info["threads"]) == (41, 1)
    assert info["total"] == pytest.approx(whole_run.charged_ns, rel=0.05)


def test_a_recording_of_format_version_1_opens_whole():
    recording = Recording(ROOT / "tests/recordings/version-1.xag")
    expected = (ROOT / "tests/recordings/version-1.folded").read_text().splitlines()
    assert sorted(f"{';'.join(frames)} {weight}" for frames, weight in recording.stacks) == \
        sorted(expected)
    assert recording.info["format_version"] == 1 and recording.info["damaged_bytes"] == 0


def test_probing_a_killing_filter_leaves_no_signal_child_or_core_file(folder):
    def allow_cores_and_hold_signals():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])

    files = ["/proc/self/status", "/proc/thread-self/children"]
    recording = record(folder, ["cat", *filter(os.path.exists, files)], deny="kill",
                       preexec_fn=allow_cores_and_hold_signals)
    status = recording.result.stdout
    assert int(re.search(r"ShdPnd:\s*(\w+)", status)[1], 16) == 0
    assert status.endswith("\n"), "a child is listed"
    assert recording.info["clock"] == "timer" and os.listdir(folder) == ["test.xag"]


@pytest.mark.parametrize("action, status", [("exec", 0), ("terminate", -signal.SIGTERM)])
def test_a_sandboxed_program_ends_as_it_would_alone(folder, action, status):
    record(folder, [stage() / "programs/sandboxed", action], settings={"event": "wall"},
           status=status)
