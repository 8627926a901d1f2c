"""perf and gperftools, each with the settings that suit it best."""
import array
import collections
import re
from collections.abc import Iterable

from profilers import HZ, Profiler
from running import PROGRAMS, SCRATCH, Command, Failure, run

# A peer does not say why a walk ended. Its stack counts as complete if one of its two outermost
# frames is among those that start a process or a thread.
OUTERMOST = 2
FIRST_FRAME = re.compile(r"_start|_dl_start\w*|__libc_start_\w+|start_thread|(__GI_)?_*clone3?")
MAX_DEPTH = 1024


def is_complete(outermost_names: Iterable[str]) -> bool:
    return any(FIRST_FRAME.fullmatch(name.split("@")[0]) for name in outermost_names)


class Perf(Profiler):
    has_own_process = True

    def __init__(self, stack_copy: int | None, compress: bool = False, hz: int = HZ) -> None:
        """Without a copy of the stack, it follows frame pointers."""
        super().__init__(hz)
        self.name = f"perf {'dwarf' if stack_copy else 'fp'}{' -z' if compress else ''}"
        self.options = ["--call-graph", f"dwarf,{stack_copy}" if stack_copy else "fp",
                        *(["-z"] if compress else [])]

    def launcher(self) -> Command:
        # Without these, perf waits a second for its BPF thread and reads its file again at the end.
        quick = ["--no-bpf-event", "--no-buildid", "--no-buildid-cache"]
        return ["perf", "record", "-q", "-e", "task-clock:u", "-F", self.hz, "--user-callchains",
                *self.options, *quick, "-o", self.file, "--"]

    def count(self) -> tuple[int, int]:
        return len(run(["perf", "script", "-i", self.file, "-F", "tid"]).split()), 0

    def complete_share(self) -> float:
        text = run(["perf", "script", "-i", self.file, "-F", "tid,ip,sym", "--no-inline",
                    "--no-demangle", "--max-stack", MAX_DEPTH])
        stacks = [sample.splitlines()[1:] for sample in text.split("\n\n") if sample.strip()]
        return sum(is_complete(frame.split()[-1] for frame in stack[-OUTERMOST:])
                   for stack in stacks) / len(stacks)

    def report_command(self, program: object) -> Command:
        return ["perf", "report", "-i", self.file, "--stdio", "--no-inline", "-g", "none"]


class Gperftools(Profiler):
    name = "gperftools"
    HEADER_WORDS = 5

    def __init__(self) -> None:
        super().__init__()
        self.meter = SCRATCH / "meter"

    def settings(self) -> dict[str, object]:
        return {"LD_PRELOAD": f"{PROGRAMS / 'handler_meter.so'}:libprofiler.so.0",
                "HANDLER_METER": self.meter, "CPUPROFILE": self.file,
                "CPUPROFILE_FREQUENCY": self.hz}

    def read(self) -> tuple[collections.Counter[tuple[int, ...]], str]:
        """The count of each stack, leaf first, and the memory map that follows them."""
        if not self.file.exists():
            raise Failure("it wrote no profile; is google-perftools installed?")
        data = self.file.read_bytes()
        words = array.array("Q")
        words.frombytes(data[:len(data) - len(data) % words.itemsize])
        stacks: collections.Counter[tuple[int, ...]] = collections.Counter()
        at = self.HEADER_WORDS
        while words[at] != 0:
            end = at + 2 + words[at + 1]
            stacks[tuple(words[at + 2:end])] += words[at]
            at = end
        return stacks, data[(at + 3) * words.itemsize:].decode(errors="replace")

    def count(self) -> tuple[int, int]:
        return self.read()[0].total(), int(self.meter.read_text().split()[1])

    def complete_share(self) -> float:
        stacks, memory_map = self.read()
        libc = re.search(r"^(\w+)-(\w+) r-xp (\w+) .* (/\S*/libc\.so\S*)$", memory_map, re.M)
        if not libc:
            raise Failure("its profile does not say where libc was")
        start, end, offset = (int(field, 16) for field in libc.groups()[:3])
        addresses = list({address for stack in stacks for address in stack[-OUTERMOST:]
                          if start <= address < end})
        lines = run(["addr2line", "-f", "-e", libc[4],
                     *(hex(address - 1 - start + offset) for address in addresses)]).splitlines()
        names = dict(zip(addresses, lines[::2]))
        return sum(count for stack, count in stacks.items() if is_complete(
            names.get(address, "") for address in stack[-OUTERMOST:])) / stacks.total()

    def report_command(self, program: object) -> Command:
        return ["google-pprof", "--text", program, self.file]
