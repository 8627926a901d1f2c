"""Children are followed where that is safe, and the time of the others is known to be missing."""
import functools
import json
import shutil

import pytest

from support import Recording, preloaded, record, require, run, stage, xagent

PYTHON = "/usr/bin/python3"
MISSING = "went to processes that are not in"
BURN = """#include <stdlib.h>
#include <fcntl.h>
#include <time.h>
int main(int count, char **words) {
    while (clock() < atol(words[1]) * 1000)
        for (volatile int i = 0; i < 100000; i++) continue;
    for (int fd = 3; count > 2 && fd < 2048; fd++)
        if (fcntl(fd, F_GETFD) >= 0) return 1;
}"""


@functools.cache
def burn(compiler="cc", *flags):
    """Uses so many milliseconds. With a second argument, it fails if it inherited a descriptor."""
    require(compiler)
    program = stage() / "".join(["burn-", compiler, *flags])
    (stage() / "burn.c").write_text(BURN)
    run([compiler, "-O2", *flags, stage() / "burn.c", "-o", program])
    return program


def static():
    return burn("cc", "-static")


def shell(folder, script, **settings):
    return record(folder, ["sh", "-c", f"{script}; true"], settings=settings)


def info_of(*arguments):
    return json.loads(xagent("info", "--json", *arguments).stdout)


def assert_missing(info, milliseconds):
    assert info["missing_cpu_ns"] == pytest.approx(milliseconds * 1e6, abs=40e6)
    assert (MISSING in " ".join(info["notes"])) == (milliseconds > 0)


@pytest.mark.parametrize("child", [
    "{static} 200", "env -u LD_PRELOAD {burn} 200", "XAGENT_NO_FOLLOW=1 env -i {burn} 200",
    "(ulimit -f 0; exec {burn} 200)", "sh -c '{static} 100; {static} 100; true'"])
def test_the_time_of_a_child_that_is_not_recorded_is_known(folder, child):
    recording = shell(folder, child.format(static=static(), burn=burn()) + f"; {burn()} 100")
    assert_missing(recording.info, 200)
    held = " ".join(xagent("info", recording.path).stdout.split()).split("holds ")[1]
    assert float(held.split("%")[0]) == pytest.approx(100 / 3, abs=8)


@pytest.mark.parametrize("options", [["-o", "%p.xag"], ["--rotate-size", "4K"], ["-e", "wall"]])
@pytest.mark.parametrize("last", ["{static} 200; true", "exec {static} 200"])
def test_record_gives_the_missing_time(folder, options, last):
    script = f"{burn()} 30; " + last.format(static=static())
    result = run([stage() / "xagent", "record", *options, "sh", "-c", script], cwd=folder)
    amount = " ".join(result.stderr.split()).split("At least ")[1].split(" ms of CPU time")[0]
    assert float(amount) == pytest.approx(200, abs=40)


def said_by_record(folder, *words, status=0):
    result = run([stage() / "xagent", "record", *words], cwd=folder, status=status)
    return " ".join(result.stderr.split())


@pytest.mark.parametrize("options", [[], ["-o", "%p.xag"], ["--rotate-size", "4K"]], ids=str)
@pytest.mark.parametrize("last, status", [("{static} 200; kill $$", 143), ("exec {static} 200", 0)])
def test_the_missing_time_that_record_knows_is_in_the_file(folder, options, last, status):
    said_by_record(folder, *options, "sh", "-c", f"{burn()} 30; " + last.format(static=static()),
                   status=status)
    assert_missing(info_of(folder), 200)


def test_one_of_the_files_of_record_raises_no_alarm(folder):
    said_by_record(folder, "-o", "%p.xag", "sh", "-c", f"{burn()} 100; true")
    for path in folder.iterdir():
        assert_missing(info_of(path), 0)


@pytest.mark.parametrize("options", [["-o", "%p.xag"], ["-o", "r.xag", "--rotate-size", "1M"]])
def test_record_sums_up_its_own_run_alone(folder, options):
    said_by_record(folder, *options, "-e", "wall", "sh", "-c", "sleep 0.05; kill $$", status=143)
    before = set(folder.iterdir())
    said = said_by_record(folder, *options, burn(), "50")
    [path] = set(folder.iterdir()) - before
    assert said == f"xagent: {info_of(path)['samples']} samples in {path.name}; see `xagent report`"


def test_record_gives_the_warnings_of_a_later_image_once(folder):
    said = said_by_record(folder, "-o", "test.xag", "prlimit", "--sigpending=0", burn(), "50")
    warning = said.split(f"{burn().name}: ")[1].split(" xagent: ")[0]
    assert warning in info_of(folder)["notes"] and said.count(warning) == 1


def test_the_advice_on_missing_time_fits_its_cause(folder):
    said = said_by_record(folder, "--no-follow", "sh", "-c", f"env -i {burn()} 200; true")
    assert "--no-follow" in said
    script = ("import os, time\nfor _ in range(8):\n  if os.fork() == 0:\n"
              "    while time.process_time() < 0.04: pass\n    os.kill(os.getpid(), 15)\n"
              "  os.wait()")
    said = said_by_record(folder, PYTHON, "-c", script)
    assert "100 ms a thread" in said and MISSING not in said


def test_a_little_unsampled_time_is_no_warning(folder):
    recording = shell(folder, f"/bin/true; /bin/true; /bin/true; /bin/true; {burn()} 10")
    assert recording.info["unsampled"] > 0
    assert "is [unsampled]" not in " ".join(recording.info["notes"])


def test_a_static_program_that_replaces_the_first_process_is_named(folder):
    recording = shell(folder, f"exec {static()} 1")
    assert "statically linked" in recording.result.stderr
    assert "statically linked" in xagent("report", recording.path).stdout


@pytest.mark.parametrize("settings", [{}, {"paused": 1}, {"delay": "100ms"}, {"duration": "50ms"}])
def test_pauses_and_filters_are_no_missing_time(folder, settings):
    recording = shell(folder, f"{burn()} 100; ({burn()} 100; true)", **settings)
    assert_missing(recording.info, 0)
    assert_missing(info_of("--time", "0s..0.05s", recording.path), 0)


def test_children_from_before_the_recording_are_not_missing(folder):
    line = " ".join(map(str, preloaded(["sh", "-c", "'/bin/true; true'"], output="test.xag")))
    run(["sh", "-c", f"{burn()} 100; exec {line}"], cwd=folder)
    assert_missing(Recording(folder / "test.xag").info, 0)


@pytest.mark.parametrize("settings", [{"output": "%p.xag"}, {"rotate_size": "4K", "hz": 10000}])
def test_one_of_several_files_raises_no_alarm(folder, settings):
    script = f"{burn()} 100; ({burn()} 100; {burn()} 100; true); true"
    run(preloaded(["sh", "-c", script], **settings), cwd=folder)
    files = sorted(folder.iterdir())
    assert len(files) > 1
    for paths in [files, *([path] for path in files)]:
        assert_missing(info_of(*paths), 0)


@pytest.mark.parametrize("launch", [
    "subprocess.run(words, env={'A': '1'})",
    "os.waitpid(os.posix_spawn(words[0], words, {'A': '1'}), 0)",
    "os.execve(os.open(words[0], os.O_RDONLY), words, {'A': '1'})"])
def test_a_child_with_its_own_environment_is_followed_and_sees_no_change(folder, launch):
    words = ["/bin/sh", "-c", f"env; env -i {burn()} 100; true"]
    command = [PYTHON, "-c", f"import os, subprocess; words = {words}; {launch}"]
    recording = record(folder, command, settings={"hz": 500})
    assert recording.result.stdout == run(command, cwd=folder).stdout
    assert recording.weight(burn().name) == pytest.approx(100e6, rel=0.15)
    assert not any("same rate" in note for note in recording.info["notes"])


def test_every_library_of_the_agent_is_passed_on_and_no_other(folder):
    for name in ("libxagent-more.so", "libother.so"):
        run(["cc", "-shared", "-xc", "/dev/null", "-o", name], cwd=folder)
    preload = f"./libxagent-more.so ./libother.so:{stage()}/libxagent.so"
    maps = run(["env", "-i", "-C", "/", "cat", "/proc/self/maps"], cwd=folder,
               env={"LD_PRELOAD": preload}).stdout
    assert "libxagent-more.so" in maps and "libxagent.so" in maps and "libother.so" not in maps


def test_a_child_with_another_libc_is_not_followed(folder):
    recording = shell(folder, f"env -i {burn('musl-gcc')} 100 && echo done", log="quiet")
    assert (recording.result.stdout, recording.result.stderr) == ("done\n", "")
    assert_missing(recording.info, 100)


def test_a_child_is_not_followed_once_the_library_is_out_of_reach(folder):
    library = shutil.copy(stage() / "libxagent.so", folder)
    script = f"import os; os.remove('{library}'); os.execve('/bin/echo', ['echo', 'done'], {{}})"
    result = run([PYTHON, "-c", script], cwd=folder,
                 env={"LD_PRELOAD": library, "XAGENT_LOG": "quiet"})
    assert (result.stdout, result.stderr) == ("done\n", "")


@pytest.mark.parametrize("launch", ["{static} 0 check", "env {name} 0 check", "./script"])
def test_a_static_child_inherits_no_descriptor(folder, launch):
    (folder / "script").write_text(f"#! {static()} 0\n")
    (folder / "script").chmod(0o755)
    command = launch.format(static=static(), name=static().name)
    assert shell(folder, f"PATH=$PATH:{stage()}; {command}; echo $?").result.stdout == "0\n"


def test_a_recording_goes_on_in_a_folder_that_is_made_again(folder):
    script = f"{burn()} 900 & sleep 0.1; rm -r out; sleep 0.3; mkdir out; wait"
    (folder / "out").mkdir()
    result = run(preloaded(["sh", "-c", script], output="out/r.xag", rotate_time="1d"), cwd=folder)
    assert "was deleted while it was being written" in result.stderr
    recording = Recording(folder / "out")
    assert any("had been deleted" in note for note in recording.info["notes"])
    assert recording.weight(burn().name) > 300e6


def test_a_deleted_recording_is_told_of_once(folder):
    result = shell(folder, f"rm test.xag; {burn()} 10; {burn()} 10").result
    assert result.stderr.count("test.xag was deleted") == 1
