"""`xagent record` on Node and Java with no set-up, and what reports say of other runtimes."""
import os
import re
import shutil
from pathlib import Path

import pytest

from node import need_lines_from_node
from support import Recording, require, run, stage, start, xagent
from symbolizing import SOURCES


def record(folder, *words, **options):
    result = run([stage() / "xagent", "record", "-o", "test.xag", *words], cwd=folder, **options)
    return Recording(folder / "test.xag", result)


def map_of(recording):
    return Path(f"/tmp/perf-{recording.result.stdout.split()[0]}.map")


def report(recording, *flags, **options):
    return " ".join(xagent("report", *flags, recording.path, **options).stdout.split())


def hottest_lines(recording, **options):
    return re.findall(r"s \S*?([\w.]+:\d+) ", report(recording, "--by", "line", **options))


def assert_named_and_whole(recording, name):
    assert recording.weight(name) > recording.weight() / 3
    assert recording.weight("[truncated]") < 0.05 * recording.weight()
    assert not map_of(recording).exists()


@pytest.fixture
def script(folder):
    require("node")
    return shutil.copy(SOURCES / "spin.js", folder)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    require("java", "javac")
    path = tmp_path_factory.mktemp("classes")
    run(["javac", "-J-XX:TieredStopAtLevel=1", "-d", path, SOURCES / "Spin.java"])
    return path


def test_a_descendant_node_gets_names_and_leaves_no_files(folder, script):
    recording = record(folder, "sh", "-c", "node spin.js; true")
    assert_named_and_whole(recording, "fibonacci")
    assert "NODE_OPTIONS" in recording.result.stderr and "JAVA" not in recording.result.stderr
    assert sorted(os.listdir(folder)) == ["spin.js", "test.xag"]
    assert "spin.js:2" in report(recording, "--by", "line")
    assert "--perf-prof" in xagent("annotate", "fibonacci", recording.path).stdout


def test_builtins_and_forked_children_of_node_have_names(folder, script):
    code = """for (let i = 0; i < 20; i++) require('child_process').execSync('true');
              const seen = {};
              for (let i = 0; i < 3e5; i++) seen['k' + i % 999] = `${i}`.split('');"""
    recording = record(folder, "node", "-e", code)
    assert recording.weight() > 0
    unnamed = sum(weight for frames, weight in recording.stacks if "[jit]+" in "".join(frames))
    assert unnamed < 0.02 * recording.weight()
    assert xagent("report", recording.path).stderr == ""


def test_a_dump_of_node_gives_the_line_being_run(folder, script):
    need_lines_from_node()
    recording = record(folder, "node", "--perf-prof", script)
    (folder / f"jit-{recording.result.stdout.split()[0]}.dump").unlink()
    assert "spin.js:3" in hottest_lines(recording)[:2]
    listing = xagent("annotate", "fibonacci", recording.path).stdout
    assert re.search(r"% +3 +return n < 2", listing) and "--perf-prof" not in listing


def test_node_keeps_its_options_and_its_output_where_it_cannot_write(folder, script):
    recording = record(folder, "sh", "-c", "cd /proc; node -p process.title",
                       env={"NODE_OPTIONS": "--title=mine"})
    assert recording.result.stdout == "mine\n"


def test_node_starts_though_the_path_of_its_map_is_taken(folder, script):
    recording = record(folder, "sh", "-c", "mkdir /tmp/perf-$$.map; exec node -p process.pid")
    map_of(recording).rmdir()
    assert "cannot write /tmp/perf-PID.map" in recording.result.stderr


def test_files_that_the_user_asked_for_stay(folder, script):
    recording = record(folder, "node", "--prof", "--perf-basic-prof", "-p", "process.pid")
    map_of(recording).unlink()
    [log] = folder.glob("isolate-*.log")
    assert "profiler,begin" in log.read_text()


@pytest.mark.parametrize("line", ["node --perf-basic-prof", "node --perf_basic_prof",
                                  "NODE_OPTIONS=--perf_basic_prof node",
                                  'NODE_OPTIONS="$NODE_OPTIONS --perf-basic-prof" node'])
def test_only_the_node_that_asked_for_its_map_keeps_it(folder, script, line):
    (folder / "run.sh").write_text(f"{line} -p process.pid; node -p process.pid")
    asked, other = record(folder, "sh", "run.sh").result.stdout.split()
    Path(f"/tmp/perf-{asked}.map").unlink()
    assert not Path(f"/tmp/perf-{other}.map").exists()


@pytest.mark.parametrize("line", ['JDK_JAVA_OPTIONS="$F" java', '_JAVA_OPTIONS="$F" java',
                                  "java -Dlong=$(printf %05000d 0) $F"])
def test_a_java_that_asked_for_its_map_keeps_it(folder, line):
    require("java")
    (folder / "run.sh").write_text(f"echo $$; exec env {line} -version")
    flags = "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit"
    map_of(record(folder, "sh", "run.sh", env={"F": flags})).unlink()


@pytest.mark.parametrize("line, logs", [("-r ./empty.js --log-deopt empty.js", 1),
                                        ("empty.js --prof", 0),
                                        ("-r ./empty.js empty.js --prof", 0),
                                        ("--no-warnings -- empty.js --prof", 0),
                                        ("empty.js --jitless", 0)])
def test_node_s_options_are_told_from_the_script_s(folder, script, line, logs):
    (folder / "empty.js").touch()
    assert "node got flags" in record(folder, "node", *line.split()).result.stderr
    assert len(list(folder.glob("isolate-*.log"))) == logs


def test_the_flags_of_nested_runs_are_all_withdrawn(folder, script):
    recording = record(folder, stage() / "xagent", "record", "-o", "inner.xag", "node", "--jitless",
                       "-p", "process.env.NODE_OPTIONS")
    assert recording.result.stdout.strip() == ""


def test_nothing_is_said_of_other_programs_and_the_flags_can_be_left_out(folder):
    assert "flags" not in record(folder, "true").result.stderr
    show = 'echo "$NODE_OPTIONS$JAVA_TOOL_OPTIONS"'
    assert record(folder, "--no-jit-flags", "sh", "-c", show).result.stdout == "\n"


def test_a_descendant_java_gets_names_and_keeps_its_options(folder, classes):
    recording = record(folder, "sh", "-c", "java Spin; true",
                       env={"JAVA_TOOL_OPTIONS": "-Xmx64m", "CLASSPATH": classes})
    assert_named_and_whole(recording, "Spin.fibonacci")
    assert "java got flags" in recording.result.stderr
    assert re.search("Picked up.*-Xmx64m\n", recording.result.stderr)
    assert "Spin.fibonacci" in xagent("annotate", "fibonacci", recording.path).stdout


def test_remedies_for_java_are_java_s(folder, classes):
    text = report(record(folder, "--no-jit-flags", "java", "-cp", classes, "Spin"))
    assert "-XX:+PreserveFramePointer" in text and "jcmd PID Compiler.perfmap" in text
    assert "-fasynchronous" not in text and "node" not in text


def test_a_live_jvm_gets_names_from_jcmd(folder):
    require("java", "javac", "jcmd")
    (folder / "Live.java").write_text("""public class Live {
        static long fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
        public static void main(String[] arguments) throws Exception {
            System.out.println(ProcessHandle.current().pid());
            while (System.in.available() == 0) fibonacci(30);
        }}""")
    line = [stage() / "xagent", "record", "-o", "test.xag", "java", "Live.java"]
    reader, writer = os.pipe()
    with start(line, cwd=folder, stdin=reader) as process:
        try:
            pid = process.stdout.readline().strip()
            run(["jcmd", pid, "VM.uptime"])
            run(["jcmd", pid, "Compiler.perfmap"])
            assert Recording(folder / "test.xag").weight("Live.fibonacci") > 0
        finally:
            os.write(writer, b"\n")
            process.wait(timeout=30)
            os.close(reader)
            os.close(writer)
    assert not Path(f"/tmp/perf-{pid}.map").exists()


@pytest.mark.parametrize("program, flag", [("java", "-XX:+PreserveFramePointer"),
                                           ("node", "--perf-basic-prof")])
def test_doctor_gives_the_flags(program, flag):
    require(program)
    text = run([stage() / "xagent", "doctor", program]).stdout
    assert flag in text and "-g," not in text and "debug package" not in " ".join(text.split())


def test_llvm_s_dump_is_found_with_its_lines(folder):
    require("clang", "lli")
    (folder / "work.c").write_text("int main(void) {\n volatile long sum = 0;\n"
                                   " for (long i = 0; i < 100000000; i++) sum += i;\n}\n")
    run(["clang", "-g", "-S", "-emit-llvm", "work.c"], cwd=folder)
    env = {"JITDUMPDIR": folder / "elsewhere"}
    env["JITDUMPDIR"].mkdir()
    recording = record(folder, "lli", "--jit-kind=mcjit", "work.ll", env=env)
    assert hottest_lines(recording, env=env)[0] == "work.c:3"


def test_a_report_on_perl_says_what_it_shows(folder):
    require("perl")
    recording = record(folder, "perl", "-e", "$x++ for 1..5e6")
    assert "the C functions of the Perl interpreter" in report(recording)
