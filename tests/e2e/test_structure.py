"""Includes point one way: down the layers of docs/internals.md, and never in a circle."""
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePosixPath

import pytest

from support import ROOT

# Each layer may include itself and those before it.
AGENT_LAYERS = ["agent/shared/", "agent/base/", "agent/code/", "agent/runtimes/", "agent/recorder/",
                "agent/host/", "agent/sources/", "agent/", "agent/wrappers/", "agent/hooks/"]
TOOLS_LAYERS = ["tools/base/", "tools/symbols/", "tools/profile/", "tools/reader/",
                "tools/analysis/", "tools/annotate/", "tools/export/", "tools/push/",
                "tools/live/", "tools/cli/"]
PUBLIC_HEADERS = ["unwind/unwind.h", "writer/writer.h", "writer/format.h"]
SHARED_WITH_TOOLS = ["agent/shared/", "writer/format.h", "agent/recorder/claim_file.h"]


def stacked(layers, outside):
    return {layer: {*layers[:index + 1], *outside} for index, layer in enumerate(layers)}


MAY_INCLUDE = {**stacked(["unwind/"], []), **stacked(["writer/"], []),
               **stacked(AGENT_LAYERS, PUBLIC_HEADERS), **stacked(TOOLS_LAYERS, SHARED_WITH_TOOLS)}

# An interface may choose among its own implementations, which in turn include it.
IMPLEMENTATIONS = {"agent/base/arch": ["agent/base/arch_x86_64", "agent/base/arch_aarch64"]}


def read_includes(root):
    """Each source file of the product, with the files of ours that it includes."""
    return {str(path.relative_to(root)): re.findall(r'^\s*#\s*include\s*"(.+?)"', path.read_text(),
                                                    re.M)
            for top in ("agent", "tools", "unwind", "writer")
            for path in sorted((root / top).rglob("*.[ch]")) if "node_modules" not in path.parts}


def layer_of(name):
    """The folder two deep at most, so that agent/sources/cpu/ counts as agent/sources/."""
    return "/".join(PurePosixPath(name).parent.parts[:2]) + "/"


def wrong_directions(includes):
    """A folder that is in no layer may include nothing, and nothing may include it."""
    return [f"{name} includes {header}" for name, headers in includes.items() for header in headers
            if ".." in header or not {header, layer_of(header)} & MAY_INCLUDE.get(layer_of(name),
                                                                                  set())]


def find_cycle(includes, implementations):
    """The modules of one cycle, or none. A module is a .c file with its .h."""
    order = TopologicalSorter()
    for name, headers in includes.items():
        module = name[:-2]
        own = {module, *implementations.get(module, [])}
        order.add(module, *sorted({header[:-2] for header in headers} - own))
    try:
        order.prepare()
    except CycleError as error:
        return error.args[1][:0:-1]
    return []


def test_includes_follow_the_layers():
    includes = read_includes(ROOT)
    assert {layer_of(name) for name in includes} == set(MAY_INCLUDE)
    assert wrong_directions(includes) == []


def test_no_files_include_each_other_in_a_circle():
    assert find_cycle(read_includes(ROOT), IMPLEMENTATIONS) == []


def made_up(folder, files):
    for name, headers in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("".join(f'#include "{header}"\n' for header in headers))
    return read_includes(folder)


@pytest.mark.parametrize("name, allowed, forbidden", [
    ("agent/recorder/a.c", "agent/code/b.h", "agent/host/b.h"),
    ("agent/recorder/a.h", "agent/recorder/b.h", "agent/sources/cpu/b.h"),
    ("agent/sources/cpu/a.c", "agent/sources/b.h", "agent/b.h"),
    ("agent/a.c", "unwind/unwind.h", "unwind/rule.h"),
    ("agent/base/a.c", "agent/shared/b.h", "agent/base/../b.h"),
    ("agent/wrappers/a.c", "agent/b.h", "agent/unlisted/b.h"),
    ("unwind/a.c", "unwind/b.h", "writer/format.h"),
    ("writer/a.c", "writer/b.h", "agent/shared/b.h"),
    ("tools/annotate/a.c", "tools/base/b.h", "tools/cli/b.h"),
    ("tools/cli/a.c", "agent/recorder/claim_file.h", "agent/recorder/b.h"),
])
def test_an_include_in_the_wrong_direction_is_found(folder, name, allowed, forbidden):
    includes = made_up(folder, {name: [allowed, forbidden]})
    assert wrong_directions(includes) == [f"{name} includes {forbidden}"]


def test_a_circle_is_found_unless_it_is_an_interface_with_its_implementation(folder):
    includes = made_up(folder, {"unwind/a.c": ["unwind/a.h", "unwind/b.h"],
                                "unwind/b.c": ["unwind/c.h"], "unwind/c.h": ["unwind/a.h"]})
    assert sorted(find_cycle(includes, {})) == ["unwind/a", "unwind/b", "unwind/c"]
    assert find_cycle(includes, {"unwind/a": ["unwind/c"]}) != []
    assert find_cycle(includes, {"unwind/a": ["unwind/b"]}) == []
