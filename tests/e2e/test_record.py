"""`xagent record`, `xagent doctor`, and settings both good and bad."""
import os
import pty
import re
import shutil
import signal

import pytest

from support import BUILD, Recording, perf_is_allowed, preloaded, record, run, stage, start, xagent


def xagent_record(folder, *words, **options):
    """The build under sanitizers has no agent beside it."""
    env = {"XAGENT_LIBRARY": stage() / "libxagent.so", **options.pop("env", {})}
    return xagent("record", *words, cwd=folder, env=env, **options)


def test_record_names_the_file_after_the_command_and_passes_its_status_on(folder):
    result = xagent_record(folder, "-F", "2k", "--", "sh", "-c",
                           f"echo $$; {stage()}/workloads/shares 0.1 >&2; exit 7", status=7)
    path = folder / f"xagent-sh-{result.stdout.strip()}.xag"
    assert os.listdir(folder) == [path.name] and f"samples in {path.name}" in result.stderr
    assert Recording(path).info["requested_hz"] == 2000 and Recording(path).weight("burn") > 80e6


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_record_passes_signals_on(folder, number):
    script = "trap 'exit 9' INT TERM; echo ready; for i in $(seq 200); do sleep 0.05; done"
    with start([BUILD / "xagent", "record", "sh", "-c", script], cwd=folder,
               preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        assert process.wait(timeout=30) == 9


def test_record_reports_death_by_a_signal_as_a_shell_does(folder):
    xagent_record(folder, "sh", "-c", "kill -9 $$", status=137)


@pytest.mark.parametrize("words, status, cause", [
    (["-F", "0"], 2, "1 to 10000"),
    (["-F", "10001"], 2, "1 to 10000"),
    (["-F", "1.000"], 2, "whole rate"),
    (["-e", "cylces"], 2, "XAGENT_EVENT"),
    (["--clock", "timer", "-e", "faults"], 2, "only cpu and wall"),
    (["--unwind", "lbr"], 2, "hardware event"),
    (["--keep", "1M"], 2, "--rotate-time"),
    (["-o", "missing/a.xag"], 1, "No such file or directory"),
    (["-o", "missing/%p.xag"], 1, "No such file or directory"),
    (["-o", "."], 1, "Is a directory"),
    (["-o", "/dev/stdout"], 1, "not a file"),
])
def test_record_refuses_before_it_starts_the_command(folder, words, status, cause):
    result = xagent_record(folder, *words, "touch", "started", status=status)
    assert cause in " ".join(result.stderr.split()) and os.listdir(folder) == []


def test_record_names_a_missing_command_and_keeps_the_old_recording(folder):
    (folder / "a.xag").write_text("earlier")
    result = xagent_record(folder, "-o", "a.xag", "no-such-program", status=1)
    assert "cannot run no-such-program" in result.stderr and os.listdir(folder) == ["a.xag"]


def build_static(folder):
    (folder / "main.c").write_text(
        "#include <stdlib.h>\nint main(int c, char **v) { return c > 1 ? system(v[1]) : 0; }")
    run(["cc", "-static", "main.c", "-o", "static"], cwd=folder)


def test_record_says_that_a_static_program_ignores_the_preload(folder):
    build_static(folder)
    result = xagent_record(folder, "./static", status=1)
    assert "statically linked, so it ignores LD_PRELOAD" in result.stderr
    assert list(folder.glob("*.xag")) == []
    xagent_record(folder, "-o", "a.xag", "./static", f"{stage()}/workloads/shares 0.1")
    assert Recording(folder / "a.xag").weight("burn") > 80e6


def test_record_says_that_a_setuid_program_ignores_the_preload(folder):
    if os.geteuid() != 0 or os.statvfs(folder).f_flag & os.ST_NOSUID:
        pytest.skip("cannot make a setuid program here")
    shutil.copy("/bin/true", folder)
    (folder / "true").chmod(0o4755)
    result = run([stage() / "xagent", "record", "./true"], cwd=folder, unprivileged=True, status=1)
    assert "is setuid, so it ignores LD_PRELOAD" in result.stderr


def test_record_works_from_a_folder_with_a_space(folder):
    (folder / "my tools").mkdir()
    for name in ("xagent", "libxagent.so"):
        shutil.copy(stage() / name, folder / "my tools")
    run(["my tools/xagent", "record", "-o", "a b.xag", stage() / "workloads/shares", 0.1],
        cwd=folder)
    assert Recording(folder / "a b.xag").weight("burn") > 80e6


@pytest.mark.parametrize("output", ["a.xag", "a-%p.xag"])
def test_record_can_pack_at_once(folder, output):
    shutil.copy(stage() / "workloads/shares", folder)
    xagent_record(folder, "--pack", "-o", output, "./shares", 0.1)
    (folder / "shares").unlink()
    (path,) = folder.glob("*.xag")
    assert Recording(path).weight("share_50", "burn") > 40e6


@pytest.mark.parametrize("settings, hz", [
    ({"hz": "1k"}, 1000), ({"hz": " 999 "}, 999), ({"hz": "2.5kHz\r"}, 2500),
    ({"hz": '"500"'}, 500),
    ({"hz": "", "event": "", "clock": "", "log": ""}, 999),
    ({"event": "CPU", "clock": "Auto", "unwind": " DWARF"}, 999),
])
def test_settings_work_as_people_type_them(folder, settings, hz):
    recording = record(folder, ["/bin/true"], settings=settings)
    assert recording.info["requested_hz"] == hz and "must be" not in recording.result.stderr


@pytest.mark.parametrize("name, value", [
    ("hz", "fast"), ("hz", "-5"), ("hz", "9" * 30), ("event", "\x1b[2J"), ("clock", "x"),
    ("unwind", "x"), ("log", "x"), ("duration", "soon"), ("mode", "777")])
def test_a_bad_setting_warns_once_and_the_tree_is_recorded(folder, name, value):
    recording = record(folder, ["sh", "-c", "/bin/true; /bin/echo done"], settings={name: value})
    assert recording.result.stdout == "done\n" and "\x1b" not in recording.result.stderr
    assert recording.result.stderr.count(f"XAGENT_{name.upper()} is") == 1
    assert any(f"XAGENT_{name.upper()} is" in note for note in recording.info["notes"])


@pytest.mark.parametrize("output, cause", [
    ("missing/a.xag", "No such file"), (".", "Is a directory"), ("pipe", "not a file"),
    ("/a.xag", "Permission denied"), ("a" * 300, "too long")])
def test_an_output_that_cannot_be_written_warns_once(folder, output, cause):
    os.mkfifo(folder / "pipe")
    result = run(preloaded(["sh", "-c", "/bin/true; /bin/echo done"], output=output), cwd=folder,
                 unprivileged=True)
    (line,) = result.stderr.splitlines()
    assert result.stdout == "done\n" and "XAGENT_OUTPUT" in line and cause in line


def test_names_in_the_output_are_expanded(folder):
    run(preloaded(["/bin/true"], output="%e.%h.%t.%x"), cwd=folder)
    (name,) = os.listdir(folder)
    assert re.fullmatch(rf"true\.{re.escape(os.uname().nodename)}\.2\d{{7}}-\d{{6}}\.%x", name)


def test_only_a_terminal_is_told_where_the_recording_is(folder):
    reader, writer = pty.openpty()
    record(folder, ["sh", "-c", "/bin/true; /bin/true"], stderr=writer, settings={"hz": 10})
    assert os.read(reader, 1000).decode() == f"xagent: Recording to {folder}/test.xag\r\n"
    os.close(reader)
    os.close(writer)
    assert record(folder, ["/bin/true"], settings={"hz": 10}).result.stderr == ""


def test_a_recording_without_samples_says_why(folder):
    recording = record(folder, ["/bin/true"], settings={"paused": 1})
    result = xagent("report", recording.path)
    assert "No samples: sampling never started" in result.stdout
    assert "No end is recorded" not in result.stdout


def doctor(*words, prefix=(), **options):
    result = run([*prefix, stage() / "xagent", "doctor", *words], unprivileged=True, **options)
    assert max(len(line) for line in result.stdout.splitlines()) <= 80
    return " ".join(result.stdout.split())


def test_doctor_knows_whether_perf_works():
    assert ("perf clock yes" in doctor()) == perf_is_allowed()
    denied = doctor(prefix=[stage() / "workloads/noperf", "kill"])
    assert "A filter kills for perf_event_open" in denied
    assert "perf clock no" in denied and "CAP_PERFMON" in denied and "--clock hrtimer" in denied


def test_doctor_looks_into_a_program(folder):
    text = doctor(stage() / "workloads/shares")
    for topic in ("can be preloaded", "unwind tables", "symbols", "debug data"):
        assert f"{topic} yes" in text
    assert "symbols no The file is stripped" in doctor("/bin/true")
    build_static(folder)
    assert "can be preloaded no" in doctor(folder / "static", status=1)
