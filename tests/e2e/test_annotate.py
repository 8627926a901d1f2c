"""xagent annotate, on real runs and on samples placed at addresses that objdump gives."""
import json
import os
import re
import shutil

import pytest

from support import record, run, stage, xagent
from symbolizing import build, build_id
from xag import Epoch, save

SOURCE = """\
volatile int sink;
static inline __attribute__((always_inline)) int helper(int x) {
\treturn x * 12345;
}
__attribute__((noipa)) int work(int x) {
    sink = helper(x); /* caf\xe9 \x1b[2J */
    sink = 777; /* %s */
    if (x > 0)
        sink = work(x - 1);
    return 0;
}
int main(int count, char **words) {
    return work(count) + !words;
}
""" % ("wide " * 20)
WORK_LINES = range(5, 12)


class Program:
    """A small program, and a recording of ten samples in it."""

    def __init__(self, folder, *flags, text=SOURCE.encode(), tools=""):
        self.folder = folder
        self.source = folder / "src/program.c"
        self.source.parent.mkdir(exist_ok=True)
        self.source.write_bytes(text)
        self.binary = build(folder, *(flags or ["-g"]), sources=[self.source],
                            compiler=tools + "gcc")
        dump = run([tools + "objdump", "--disassemble=work", "--no-show-raw-insn", self.binary])
        self.code = {int(address, 16): text
                     for address, text in re.findall(r"(?m)^ +(\w+):\t(.*)$", dump.stdout)}
        self.multiply, self.store, self.call = map(self.find, ["mul", r"0x309", r"^(call|bl)\s"])
        back = (2, min(address for address in self.code if address > self.call), False)
        epoch = Epoch().module(path=self.binary, build_id=bytes.fromhex(build_id(self.binary)))
        epoch.thread().sample(self.multiply, times=5).sample(back, back, self.store, times=3)
        epoch.thread(2, "other", tid=101).sample(self.store).sample(0)
        self.recording = save(folder, epoch.end().chunk())
        # The made-up recording has a fixed date, and the source must be older.
        os.utime(self.source, (1e9, 1e9))

    def find(self, pattern):
        return next(address for address, text in self.code.items() if re.search(pattern, text))

    def annotate(self, *arguments, **options):
        return xagent("annotate", *arguments, self.recording, **options)


def table(output, title, base):
    """{label: (self, total, text)} of the rows under these column titles."""
    rows = {}
    for block in output.split("\n\n"):
        if f" {title}  " in block:
            for own, total, label, text in re.findall(
                    r"(?m)^([ \d.%]{7}) ([ \d.%]{7}) +([\da-f]+)(?:  (.*))?$", block):
                rows[int(label, base)] = (*(float(s.strip(" %") or 0) for s in (own, total)), text)
    return rows


def lines(result):
    return table(result.stdout, "Line", 10)


def instructions(result):
    return table(result.stdout, "Address", 16)


def shares(rows):
    return {label: row[:2] for label, row in rows.items() if row[1] > 0}


def test_annotate_gives_the_shares_of_report_on_a_real_run(folder):
    path = record(folder, [stage() / "workloads/inlined"]).path
    report = json.loads(xagent("report", "--json", "--by", "line", path).stdout)
    row, = (row for row in report["rows"] if row["name"].endswith("inlined.cc:10"))
    result = xagent("annotate", "--asm", "main", path)
    own, total, text = lines(result)[10]
    assert text.strip() == "sum += uniform(engine);" and total > 60
    assert (own, total) == pytest.approx(
        (100 * row["self"] / report["total"], 100 * row["total"] / report["total"]), abs=0.006)
    assert re.search(r"-> [\d.]+% std::uniform_real_distribution", result.stdout)
    assert "skid" in result.stdout and max(map(len, result.stdout.splitlines())) <= 80
    inner = xagent("annotate", "generate_canonical", path)
    assert "std::generate_canonical [inlined]" in inner.stdout and shares(lines(inner))


def test_annotate_counts_inlined_calls_and_recursion_once(folder):
    program = Program(folder)
    result = program.annotate("work")
    assert shares(lines(result)) == {6: (0, 50), 7: (40, 40), 9: (0, 30)}
    assert list(lines(result)) == list(WORK_LINES)
    assert "-> 50.00% helper [inlined]" in result.stdout and "-> 30.00% work" in result.stdout
    assert result.stderr == ""
    assert lines(program.annotate("helper"))[3] == (50, 50, " " * 8 + "return x * 12345;")
    assert shares(lines(program.annotate("--relative", "helper"))) == {3: (100, 100)}
    assert shares(lines(program.annotate("--no-inline", "work")))[6] == (50, 50)
    assert shares(lines(program.annotate("--thread", "other", "work"))) == {7: (50, 50)}


@pytest.mark.parametrize("tools", ["", "aarch64-linux-gnu-"])
def test_annotate_finds_the_instructions_that_objdump_does(folder, tools):
    program = Program(folder, tools=tools)
    result = program.annotate("--asm", "work")
    rows = instructions(result)
    assert rows.keys() == program.code.keys()
    assert shares(rows) == {program.multiply: (50, 50), program.store: (40, 40),
                            program.call: (0, 30)}
    assert "mul" in rows[program.multiply][2] and rows[program.call][2].endswith("<work>")
    assert re.search(r"program.c:9  sink = work\(x - 1\);\n(.*\n)*.*<work>", result.stdout)
    inlined = instructions(program.annotate("--asm", "helper"))
    assert program.multiply in inlined and program.store not in inlined


@pytest.mark.parametrize("tools, branches, others", [
    ("", ["jmp 1f", "jne 1f", "loop 1f", "call 1f"], ["call *%rax", "jmp *1f(%rip)", "pushq $1"]),
    ("aarch64-linux-gnu-", ["b 1f", "b.ne 1f", "cbz x0, 1f", "tbnz x0, #3, 1f", "bl 1f"],
     ["blr x1", "adr x0, 1f", "ldr x0, 1f"]),
], ids=["x86-64", "aarch64"])
def test_annotate_names_the_target_of_every_direct_branch(folder, tools, branches, others):
    text = SOURCE.replace("    return 0;", f'__asm__("{";".join(branches + others)}"); return 0;')
    text = text.replace("int main(", '__attribute__((noipa)) void goal(void) { __asm__("1:"); }\n'
                                     "int main(")
    program = Program(folder, "-g", "-fno-toplevel-reorder", "-fcf-protection=none",
                      text=text.encode(), tools=tools)
    named = [row[2].split()[0] for row in instructions(program.annotate("--asm", "work")).values()
             if row[2].endswith("<goal>")]
    assert [name.rstrip("q") for name in named] == [branch.split()[0] for branch in branches]


def test_annotate_stays_in_step_after_instructions_that_capstone_lacks(folder):
    vector = ["vpternlogd $1, 64(%rax,%rbx,2), %ymm17, %ymm18", "kmovd %k1, %eax",
              "vpcmpub $4, 0x12345(%rip), %ymm20, %k1", "vpdpbusd (%rsp), %zmm1, %zmm2",
              "vpshufd $3, 8(,%rax,4), %ymm29", "vzeroupper", "vaddph %zmm1, %zmm2, %zmm3",
              "rdsspq %rax", "gf2p8affineqb $1, 8(%r9), %xmm1", "movdiri %eax, (%rbx)", "serialize"]
    text = SOURCE.replace("    return 0;", f'__asm__("{";".join(vector)}"); return 0;')
    program = Program(folder, text=text.encode())
    result = program.annotate("--intel", "work")
    assert instructions(result).keys() == program.code.keys()
    assert "dword ptr" in result.stdout


def test_annotate_shows_a_source_the_same_however_it_was_saved(folder):
    program = Program(folder)
    clean = program.annotate("work").stdout
    assert "caf\xe9 \\x1b[2J" in clean and "\x1b" not in clean
    assert clean.count("wide") == 20 and max(map(len, clean.splitlines())) <= 80
    for text in [SOURCE.replace("\n", "\r\n").encode("utf-8-sig"), SOURCE.encode("latin-1"),
                 SOURCE.replace("\n", "\r").encode(), SOURCE.replace("\n", " \n").strip().encode()]:
        program.source.write_bytes(text)
        assert program.annotate("work").stdout == clean
    program.source.write_bytes(b"\n" * 5)
    assert lines(program.annotate("work"))[7] == (40, 40, "(past the end of the file)")


def test_annotate_skips_long_stretches_without_samples(folder):
    program = Program(folder, text=SOURCE.replace("    if (x", "\n" * 100 + "    if (x").encode())
    assert list(lines(program.annotate("work"))) == [*range(5, 12), *range(105, 112)]
    assert list(lines(program.annotate("--all", "work"))) == list(range(5, 112))


def test_annotate_finds_sources_that_have_moved(folder):
    program = Program(folder)
    (folder / "new").mkdir()
    shutil.move(folder / "src", folder / "new")
    missing = program.annotate("work")
    assert "program.c: it was not found" in missing.stderr and "--source-dir" in missing.stderr
    assert shares(lines(missing))[7] == (40, 40)
    for option in [f"--source-dir={folder}/new", f"--source-dir={folder}/new/src",
                   f"--remap={folder}/={folder}/new"]:
        result = program.annotate(option, "work")
        assert "sink = 777" in lines(result)[7][2] and result.stderr == ""
    assert "not found" in program.annotate(f"--remap={folder}/s={folder}/new/s", "work").stderr
    assert "FROM=TO" in program.annotate("--remap=x", "work", status=2).stderr
    assert "no such folder" in program.annotate("--source-dir=/no/such", "work", status=1).stderr


def test_annotate_warns_of_sources_that_it_cannot_trust(folder):
    program = Program(folder)
    program.source.touch()
    assert program.annotate("--asm", "work").stderr.count("is newer than program") == 1
    program.source.write_bytes(b"\0binary")
    assert "not a text file" in program.annotate("work").stderr
    os.truncate(program.source, 1 << 30)
    assert "larger than" in program.annotate("work").stderr
    program.source.unlink()
    os.mkfifo(program.source)
    assert "not a regular file" in program.annotate("work").stderr


def test_annotate_says_what_is_missing(folder):
    program = Program(folder, "-g0")
    result = program.annotate("--asm", "work")
    assert "Build with -g" in result.stdout and instructions(result)[program.store][0] == 40
    program = Program(folder)
    xagent("pack", program.recording)
    program.binary.unlink()
    result = program.annotate("--asm", "work")
    assert lines(result)[7][0] == 40 and "cannot show instructions of work" in result.stderr
    text = save(folder, b"a;work 1\n", name="a.folded")
    assert "folded text" in xagent("annotate", "work", text, status=1).stderr


def test_annotate_lists_near_matches_for_an_unknown_name(folder):
    program = Program(folder)
    for typed in ("hleper", "HELP", "helper(int)"):
        result = program.annotate(typed, status=1)
        assert result.stdout == "" and result.stderr.splitlines()[1:] == ["  50.00%  helper"]
    assert "hottest" in program.annotate("zzzzzz", status=1).stderr
    assert "nothing to annotate" in program.annotate("--time=9..", "work", status=1).stderr
