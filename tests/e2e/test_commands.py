"""Command lines, process titles, labels from a variable, and the names that `record` keeps."""
import json
import socket
import time

import pytest

from support import BUILD, record, require, run, stage, xagent

BURN = """#include <time.h>
__attribute__((noinline)) static void NAME(void) {
    while (clock() < CLOCKS_PER_SEC / 10) for (volatile int i = 0; i < 100000; i++) {}
}
int main(void) { NAME(); return 0; }
"""


def rows(path, by, *flags):
    report = json.loads(xagent("report", "--json", "--by", by, *flags, path).stdout)
    return {row["name"]: row["self"] for row in report["rows"]}


def record_command(folder, *words, **options):
    return run([BUILD / "xagent", "record", *words], cwd=folder, **options)


def build(folder, name):
    (folder / "app.c").write_text(BURN.replace("NAME", name))
    run(["cc", "-g", "app.c", "-o", "app"], cwd=folder)


@pytest.mark.parametrize("deny", [None, "kill"])
def test_each_sample_goes_to_the_title_of_its_moment(folder, deny):
    program = stage() / "programs/titles"
    path = record(folder, [program, "two words", ""], deny=deny).path
    assert rows(path, "command") == pytest.approx(
        {f"{program} 'two words' ''": 100e6, "titles: reading": 100e6,
         r"titles: <b>writing\x1b[2J": 200e6}, abs=50e6)
    assert list(rows(path, "program")) == ["titles"]
    assert list(rows(path, "label")) == ["[no label]"]


def test_unreadable_arguments_do_no_harm_and_a_long_command_keeps_both_ends(folder):
    program = stage() / "programs/titles"
    recording = record(folder, [program, "hide", *map(str, range(20000)), "last.c"])
    [command] = rows(recording.path, "command")
    assert command.startswith(f"{program} hide 0 1 2 ") and command.endswith(" 19999 last.c")
    assert " ... " in command and len(command) < 4200 and recording.weight("work") > 50e6


@pytest.mark.parametrize("value", ["1", "yse"])
def test_no_arguments_leaves_out_command_lines_and_titles_even_if_mistyped(folder, value):
    require("lz4")
    path = record(folder, ["env", "-i", stage() / "programs/titles", "hunter2"],
                  settings={"no_arguments": value}).path
    content = run(["lz4", "-dc", path]).stdout
    assert "titles" in content and "hunter2" not in content and "reading" not in content
    assert set(rows(path, "command")) <= {"env", "titles"}


def test_no_export_holds_arguments_or_titles(folder):
    path = record(folder, [stage() / "programs/titles", "hunter2"]).path
    assert "hunter2" in xagent("info", path).stdout
    for name in ("a.folded", "a.svg", "a.pb.gz", "a.speedscope.json", "callgrind.out"):
        run([BUILD / "xagent", "convert", "-o", name, path], cwd=folder)
        content = run(["gzip", "-dcf", name], cwd=folder).stdout
        assert "work" in content and "hunter2" not in content and "titles: reading" not in content


def test_labels_from_the_option_and_the_variable_cover_all_of_a_process(folder):
    burn = f"{stage()}/workloads/shares 0.05"
    record_command(folder, "-o", "a.xag", "--label", "job=nightly", "--label", "url = /?a=b", "sh",
                   "-c", f"{burn}; XAGENT_LABEL=$XAGENT_LABEL,step=two,job=late {burn}")
    path = folder / "a.xag"
    jobs, steps = rows(path, "label=job"), rows(path, "label=step")
    assert set(jobs) == {"job=nightly", "job=late"} and set(steps) == {"step=two", "[no label]"}
    assert jobs["job=late"] == steps["step=two"] > 30e6
    assert rows(path, "label=url") == {"url=/?a=b": sum(jobs.values())}
    assert "no sample has the label 'jbo'" in xagent("report", "--by", "label=jbo", path).stderr


@pytest.mark.parametrize("label", ["job", "=a", "a=", "a=" + "b" * 600, "a=b," * 9])
def test_record_refuses_a_malformed_label(folder, label):
    assert "KEY=VALUE" in record_command(folder, "--label", label, "true", status=2).stderr


def test_record_keeps_the_names_that_a_rebuild_would_lose(folder):
    build(folder, "old_way")
    record_command(folder, "-o", "before.xag", "./app")
    record_command(folder, "-o", "bare.xag", "--no-names", "./app")
    build(folder, "new_way")
    record_command(folder, "-o", "after.xag", "./app")
    result = xagent("diff", "before.xag", "after.xag", cwd=folder)
    assert "old_way" in result.stdout and "new_way" in result.stdout
    assert "cannot use" not in result.stdout + result.stderr
    assert "old_way" not in rows(folder / "bare.xag", "function")


def test_keeping_the_names_asks_no_debuginfod_server(folder):
    (folder / "app.c").write_text(BURN)
    run(["cc", "-s", "-Wl,--build-id", "app.c", "-o", "app"], cwd=folder)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        result = record_command(folder, "./app", env={
            "DEBUGINFOD_URLS": f"http://127.0.0.1:{server.getsockname()[1]}", "no_proxy": "*",
            "DEBUGINFOD_CACHE_PATH": folder / "cache", "DEBUGINFOD_TIMEOUT": "1"})
        with pytest.raises(BlockingIOError):
            server.accept()
    assert "DEBUGINFOD" not in result.stderr


def test_keeping_the_names_leaves_the_files_their_times(folder):
    build(folder, "early")
    script = "./app; touch -d @$(($(date +%s) + 1000)) app.*.xag"
    record_command(folder, "-o", "%e.%p.xag", "sh", "-c", script)
    (folder / "app").unlink()
    [path] = folder.glob("app.*.xag")
    assert "early" in rows(path, "function") and path.stat().st_mtime > time.time() + 500


def test_keeping_the_names_leaves_a_daemon_its_recording(folder):
    build(folder, "early")
    run(["mkfifo", "go", "done"], cwd=folder)
    daemon = f"read line < go; {stage()}/workloads/shares 0.1; echo > done"
    record_command(folder, "-o", "a.xag", "sh", "-c", f"({daemon}) > /dev/null 2>&1 & ./app")
    (folder / "app").unlink()
    run(["sh", "-c", "echo > go; cat done"], cwd=folder)
    functions = rows(folder / "a.xag", "function")
    assert functions["early"] > 50e6 and functions["burn"] > 50e6


def test_the_only_command_of_a_compiler_keeps_its_source_file(folder):
    options = "-quiet -imultiarch x86_64-linux-gnu -I include -I third_party/include -D_GNU_SOURCE"
    path = record(folder, [stage() / "programs/titles", *options.split(), "slow.cc", "-O2"]).path
    assert "slow.cc" in xagent("report", "--by", "command", path).stdout
