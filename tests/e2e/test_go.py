"""Go's stacks are whole and true across its stack switches, and stripped programs keep names."""
import functools
import random
import re
import subprocess

import pytest

from real_programs import SOURCES
from support import BUILD, Recording, record, require, run, stage, xagent
from symbolizing import address_file, addresses_of, functions, identity, section, symbolize

PACKAGE = SOURCES / "go_switches"
MAIN = r"runtime\.goexit;runtime\.main;main\.main;main\.repeat;"
TO_C = r"[^ ]*;runtime\.cgocall;runtime\.asmcgocall;"
CALLBACK = r"call_back;calledBack;crosscall2;runtime\.cgocallback;[^ ]*main\.calledBack;"
NESTED = rf"{MAIN}main\.callbacks;{TO_C}(\w+;)?{CALLBACK}{TO_C}(\w+;)?{CALLBACK}"
C_THREAD = rf"[\w;]*c_thread;{CALLBACK}"


@functools.cache
def build(*flags):
    require("go")
    program = stage() / ("switches" + re.sub(r"\W", "", "".join(flags)))
    run(["go", "build", "-buildvcs=false", *flags, "-o", program], cwd=PACKAGE,
        env={"GOCACHE": stage() / "go-cache", "CGO_ENABLED": 1, "CC": "gcc"})
    return program


def stacks_of(recording):
    """Each as one string, without the process, or what tells a function from its ABI wrapper."""
    return [(re.sub(r"\.abi0| \([^;]*\)", "", ";".join(frames[1:])), weight)
            for frames, weight in recording.stacks if not frames[1].startswith("[uns")]


def assert_callers(stacks, function, callers):
    """The function was sampled, and always under these callers."""
    found = [stack for stack, _ in stacks if function in stack.split(";")]
    assert found, function
    assert [stack for stack in found if not re.match(callers, stack)] == []


def assert_whole(stacks):
    """Only the few instructions of a switch itself may be cut."""
    cut = sum(weight for stack, weight in stacks if stack.startswith("[truncated]"))
    assert cut <= 0.02 * sum(weight for _, weight in stacks)
    assert [stack for stack, _ in stacks if "[jit]" in stack] == []


@pytest.mark.parametrize("flags, unwind", [
    ((), "auto"), ((), "dwarf"), pytest.param(("-buildmode=pie",), "auto", marks=pytest.mark.soak)])
def test_stacks_cross_each_switch(folder, flags, unwind):
    stacks = stacks_of(record(folder, [build(*flags)], settings={"unwind": unwind}))
    assert_whole(stacks)
    assert_callers(stacks, "spin_in_c", rf"({MAIN}main\.inC;|{NESTED}|{C_THREAD}){TO_C}")
    assert_callers(stacks, "main.spinInGo", rf"({MAIN}|{NESTED}|{C_THREAD})main\.spinInGo")
    assert_callers(stacks, "main.callbacks", MAIN)
    assert_callers(stacks, "runtime.copystack", r"runtime\.goexit;|" + C_THREAD)
    assert_callers(stacks, "runtime.traceback", rf"{MAIN}main\.systemStack;runtime\.Stack;")
    assert_callers(stacks, "time.Now", rf"{MAIN}main\.clock;time\.Now")
    assert_callers(stacks, "runtime.schedule", r"runtime\.(mcall|morestack|mstart);")
    for path in (NESTED, C_THREAD, rf"{MAIN}main\.clock;.*time\.now;\w"):
        assert any(re.match(path, stack) for stack, _ in stacks), path


def test_what_c_allocates_has_its_go_callers(folder):
    stacks = stacks_of(record(folder, [build()], settings={"event": "alloc"}).of("alloc"))
    assert_whole(stacks)
    assert_callers(stacks, "main._Cfunc_allocate_in_c", rf"{MAIN}main\.allocating;{TO_C}")


def test_a_stripped_program_has_whole_stacks_with_names(folder):
    stacks = stacks_of(record(folder, [build("-ldflags=-s -w")]))
    assert_whole(stacks)
    assert_callers(stacks, "main.mix", r".*;main\.spinInGo;main\.mix")
    assert_callers(stacks, "main._Cfunc_spin_in_c", rf"{MAIN}|.*;main\.calledBack;")


def test_a_stripped_program_gets_advice_for_go_and_takes_short_names(folder):
    program = build("-ldflags=-s -w")
    path = record(folder, [program]).path
    assert "main.mix" in xagent("annotate", "mix", path).stdout
    for result in (xagent("annotate", "spin_in_c", path),
                   run([stage() / "xagent", "doctor", program])):
        text = " ".join((result.stdout + result.stderr).split())
        assert "-ldflags" in text and "debug package" not in text


SPINNER = """package main
%s
func fibonacci(n int) int {
    if n < 2 {
        return n
    }
    return fibonacci(n-1) + fibonacci(n-2)
}
func main() { println(fibonacci(37)) }
"""
CGO_IMPORT = 'import _ "runtime/cgo"'
DYNAMIC_FLAGS = ["-ldflags=-linkmode=external", "-buildmode=pie"]


def build_spinner(folder, imports, flag, has_cgo):
    require("go")
    (folder / "go.mod").write_text("module app\n")
    (folder / "main.go").write_text(SPINNER % imports)
    run(["go", "build", "-buildvcs=false", flag], cwd=folder,
        env={"GOCACHE": stage() / "go-cache", "CGO_ENABLED": int(has_cgo), "CC": "gcc"})


def said_by(folder, *words, status=0):
    result = run([stage() / "xagent", *words], cwd=folder, status=status)
    return " ".join((result.stdout + result.stderr).split())


@pytest.mark.parametrize("flag", DYNAMIC_FLAGS)
def test_a_dynamic_program_without_cgo_is_told_what_it_lacks(folder, flag):
    build_spinner(folder, "", flag, has_cgo=False)
    preloaded = record(folder, ["./app"])
    assert preloaded.info["samples"] == 0
    for text in (preloaded.result.stderr, said_by(folder, "doctor", "./app", status=1),
                 said_by(folder, "record", "-o", "app.xag", "./app"),
                 said_by(folder, "report", "app.xag")):
        assert text.count("without cgo cannot be profiled") == 1 and CGO_IMPORT in text
        assert "still run" not in text and "dynamically linked, keep" not in text
    said_by(folder, "record", "-o", "shell.xag", "sh", "-c", "./app; true")
    assert "without cgo cannot be profiled" in said_by(folder, "report", "shell.xag")


def test_a_static_program_is_told_to_import_cgo(folder):
    build_spinner(folder, "", "-buildmode=exe", has_cgo=True)
    for command in ("doctor", "record"):
        text = said_by(folder, command, "./app", status=1)
        assert "statically linked" in text and CGO_IMPORT in text


@pytest.mark.parametrize("flag", ["-ldflags=-s -w", *DYNAMIC_FLAGS])
def test_the_advised_import_is_enough(folder, flag):
    build_spinner(folder, CGO_IMPORT, flag, has_cgo=True)
    assert "cgo" not in said_by(folder, "doctor", "./app").replace(str(folder), "")
    assert "cgo" not in said_by(folder, "record", "-o", "app.xag", "./app")
    recording = Recording(folder / "app.xag")
    assert recording.weight("main.fibonacci") > recording.weight() / 2


def stripped_copy(program, folder):
    require("strip")
    run(["strip", program, "-o", folder / "stripped"])
    return folder / "stripped"


def describe(chain):
    return [(frame.name, frame.file, frame.line, frame.inlined) for frame in chain]


def without_cgo_call_lines(chain):
    """Go 1.19's DWARF gives the lines of inlined calls in the file that cgo generated."""
    return describe([chain[0], *(frame._replace(line=0) if frame.name.startswith("main.") else frame
                                 for frame in chain[1:])])


@pytest.mark.parametrize("flags", [
    (), pytest.param(("-buildmode=pie",), marks=pytest.mark.soak),
    pytest.param(("-buildmode=c-shared",), marks=pytest.mark.soak)])
def test_the_function_table_says_what_dwarf_says(folder, flags):
    program = build(*flags)
    names = {"main.spinInGo", "main.repeat", "main.clock", "main.signalled", "runtime.newstack"}
    addresses = addresses_of(symbol for symbol in functions(program) if symbol.name in names)
    answer = symbolize(stripped_copy(program, folder), addresses)
    expected = symbolize(program, addresses)
    assert answer.warnings == "" and names <= answer.names
    for address in addresses:
        assert without_cgo_call_lines(answer.chains[address]) == \
            without_cgo_call_lines(expected.chains[address])
    source = PACKAGE / "main.go"
    loop, call = (number for number, line in enumerate(source.read_text().splitlines(), 1)
                  if "// inlined" in line)
    assert [("main.mix", str(source), loop, True), ("main.spinInGo", str(source), call, False)] \
        in map(describe, answer.chains.values())


def test_a_corrupt_function_table_is_survived(folder):
    program = stripped_copy(build(), folder)
    addresses = sorted({symbol.start + symbol.size // 2 for symbol in functions(build())})
    _, offset, size = section(program, ".gopclntab")
    content = bytearray(program.read_bytes())
    generator = random.Random(1)
    for _ in range(size // 50):
        content[offset + generator.randrange(8, size)] = generator.randrange(1, 128)
    program.write_bytes(content)
    with address_file(folder, addresses) as stdin:  # the names need not be text any more
        result = subprocess.run([BUILD / "tests/symbols/symbolize", *map(str, identity(program)),
                                 program], stdin=stdin, capture_output=True, timeout=60)
    assert result.returncode == 0 and b"runtime." in result.stdout
