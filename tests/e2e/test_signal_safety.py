"""What the agent may call where only async-signal-safe code may run: in a signal handler, in a
forked child, and in the wrappers that a handler of the host's may call.

Each function and table has a section of its own, so the relocations are the call graph. Calls
through a pointer are covered from the other end: whatever has its address taken is a root too.
"""
import functools
import re
from collections import defaultdict

import pytest

from support import BUILD, ROOT, require, run

# Pure functions and plain data; errno's address and the thread's handle; and the compressor, which
# works in memory that it is given.
ALLOWED = {"__errno_location", "__stack_chk_fail", "__stack_chk_guard", "_GLOBAL_OFFSET_TABLE_",
           "environ", "LZ4_compress_fast_extState", "pthread_self"}
ALLOWED_IN_WRAPPERS = ALLOWED | {"strnlen"}

HANDLERS = ["handler_on_signal", "other_actions_entry", "signal_stack_arrival"]
AROUND_FORK = ["process_after_fork", "process_end"]

# These do something only before or during start-up.
START_UP = {"agent_start", "ask_loader", "next_operator_resolve", "find_allocator"}

# Called through a pointer, but only by start-up or by libc at a thread's start or end.
ORDINARY_CALLBACKS = re.compile(r"parse_\w+|\w+_source_open|try_real_event|probe_read_line|"
                                r"name_real_pmu|library_imports_find|add_if_permanent|modules_init|"
                                r"add_object@next_scope|"
                                r"read_\w+_word@jit_guard|"
                                r"find_in_libgcc@frames|name_owner@frames|"
                                r"\w+@(isolated_libraries|notifications|rebinding)|"
                                r"pthread_create@threads|"  # its address is only compared
                                r"begin_thread@threads|on_thread_exit|\w+_hooks_check")
# They stand in for operators that throw.
THROWING = {"plain_or_abort@operators", "aligned_or_abort@operators"}
# What they wrap is not signal-safe either. The same goes for __register_frame and its twins.
UNSAFE_WRAPPERS = {"pthread_create", "thrd_create", "dlopen", "dlmopen", "mq_notify",
                   "timer_create", "versioned_timer_create_VERSION_2_34"}

BRANCH = re.compile(r"(notrack |bnd )?(call|j[a-z]+|bl?|b\.\w+|[ct]bn?z)\s")
UNNEEDED_SECTION = re.compile(r"\.(debug|eh_frame|init_array|rodata)")


class Graph:
    """Nodes are (object, section) pairs, or the names of imports."""

    def __init__(self):
        require("objdump")
        built = BUILD / "objects/agent"
        self.objects = [path for path in sorted(built.rglob("*.o"))
                        if (ROOT / path.relative_to(built)).with_suffix(".c").exists()]
        self.symbols = {}
        self.named = defaultdict(set)  # static functions too
        self.edges = defaultdict(set)
        self.pointed_to = set()
        self.read_symbols()
        self.read_code()
        self.read_tables()

    def lines(self, *flags):
        for line in run(["objdump", *flags, *self.objects]).stdout.splitlines():
            if match := re.match(r"(\S+):\s+file format", line):
                path = match[1]
            elif line:
                yield path, line

    def read_symbols(self):
        for path, line in self.lines("-t"):
            match = re.match(r"\w{16} (.).{6} (\S+)\s+\w{16}\s+(?:\.hidden )?(\S+)", line)
            if match and match[2] != "*UND*":
                self.symbols[(path, match[3]) if match[1] == "l" else match[3]] = (path, match[2])
                self.named[match[3]].add((path, match[2]))

    def refer(self, path, section, target, is_branch):
        name = re.sub(r"[-+]0x\w+$", "", target)
        node = self.symbols.get((path, name)) or self.symbols.get(name, name)
        self.edges[path, section].add(node)
        if not is_branch and node != (path, section) and node[1].startswith(".text"):
            self.pointed_to.add(node)

    def read_code(self):
        section = instruction = None
        for path, line in self.lines("-dr", "--no-show-raw-insn"):
            if match := re.match(r"Disassembly of section (\S+):", line):
                section = match[1]
            elif match := re.match(r"\s+\w+: R_\w+\s+(\S+)", line):
                self.refer(path, section, match[1], BRANCH.match(instruction))
            elif match := re.match(r"\s+\w+:\s+(.*)", line):
                instruction = match[1]

    def read_tables(self):
        for path, line in self.lines("-r"):
            if match := re.match(r"RELOCATION RECORDS FOR \[(\S+)\]", line):
                section = match[1]
            elif match := re.match(r"\w{16} R_\w+\s+(\S+)", line):
                if not section.startswith(".text") and not UNNEEDED_SECTION.match(section):
                    self.refer(path, section, match[1], is_branch=False)

    def imports(self, root, stops=START_UP):
        seen = {root} | {node for name in stops for node in self.named[name]}
        queue = [root]
        while queue:
            new = self.edges[queue.pop()] - seen
            seen |= new
            queue += new
        return {node for node in seen if isinstance(node, str)}


graph = functools.cache(Graph)


def name_of(node):
    """Such as attach@wall, for a function in wall.c."""
    path, section = node
    return section.split(".")[2] + "@" + path.rsplit("/", 1)[1].removesuffix(".o")


@pytest.mark.parametrize("root", HANDLERS + AROUND_FORK)
def test_handlers_and_forked_children_reach_only_the_allow_list(root):
    assert graph().imports(graph().symbols[root], stops=()) <= ALLOWED


def test_all_that_is_called_through_a_pointer_reaches_only_the_allow_list():
    roots = {name_of(node): node for node in graph().pointed_to}
    assert {"on_signal@perf_clock", "collect@wall", "modules_find@modules"} <= set(roots)
    beyond = {name: graph().imports(node) - ALLOWED for name, node in roots.items()
              if not ORDINARY_CALLBACKS.match(name) and name not in THROWING}
    assert {name: imports for name, imports in beyond.items() if imports} == {}


def test_wrappers_add_no_unsafe_call_to_what_they_wrap():
    exported = set((ROOT / "tests/e2e/exported_symbols.txt").read_text().split())
    exported |= {name for name in graph().symbols if str(name).startswith("versioned_")}
    beyond = {name: graph().imports(graph().symbols[name]) - ALLOWED_IN_WRAPPERS
              for name in (exported & set(graph().symbols)) - UNSAFE_WRAPPERS
              if "register_frame" not in name}
    assert len(beyond) > 90
    assert {name: imports for name, imports in beyond.items() if imports} == {}


def test_hooks_add_no_unsafe_call_to_what_they_wrap():
    hooks = set((ROOT / "tests/e2e/exported_hooks.txt").read_text().split()) & set(graph().symbols)
    beyond = {name: graph().imports(graph().symbols[name]) - ALLOWED for name in hooks}
    assert len(beyond) > 30
    for name in hooks:
        beyond[name] -= {"abort"} if name.startswith("_Z") else set()  # in place of bad_alloc
    assert {name: imports for name, imports in beyond.items() if imports} == {}


def test_the_check_sees_the_writer_and_what_start_up_calls():
    symbols = graph().symbols
    assert "LZ4_compress_fast_extState" in graph().imports(symbols["handler_on_signal"])
    assert {"dlsym", "dl_iterate_phdr", "snprintf"} <= graph().imports(symbols["agent_start"], ())
