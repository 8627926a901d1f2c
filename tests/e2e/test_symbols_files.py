"""Finding the right files, and surviving the wrong ones."""
import os
import random
import shutil
import socket
import subprocess
import time

import pytest

from support import BUILD, require, run, start
from symbolizing import (Answer, addresses_of, assert_inline_chain, build, build_id, functions,
                         identity, section)


class Recorded:
    """A program as a recording knows it, whatever happens to the file afterwards."""

    def __init__(self, folder, *flags):
        self.folder = folder
        self.path = build(folder, "-g", *flags)
        self.addresses = addresses_of(functions(self.path))
        self.identity = identity(self.path)

    def split(self, target, link=False):
        """Moves the debug data and the symbols to `target`."""
        target.parent.mkdir(parents=True, exist_ok=True)
        run(["objcopy", "--only-keep-debug", self.path, target])
        run(["objcopy", "--strip-all", *[f"--add-gnu-debuglink={target}"] * link, self.path])
        self.identity = identity(self.path)

    def by_build_id(self, directory):
        digits = build_id(self.path)
        return directory / ".build-id" / digits[:2] / f"{digits[2:]}.debug"

    def resolve(self, *arguments, path=None, **options):
        return Answer(self.folder, self.addresses, *self.identity, *arguments, path or self.path,
                      **options)

    def assert_offsets_only(self, reason):
        answer = self.resolve()
        assert answer.names == {f"program+{address:#x}" for address in self.addresses}
        assert answer.warnings.count("\n") == 1
        assert all(part in answer.warnings for part in (str(self.path), reason, "--debug-dir"))


@pytest.mark.parametrize("place", ["program.debug", ".debug/other-name"])
@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build id", "checksum"])
def test_debug_link(folder, place, flags):
    program = Recorded(folder, *flags)
    program.split(folder / place, link=True)
    assert_inline_chain(program.resolve())

    (folder / "links").mkdir()
    (folder / "links/alias").symlink_to(program.path)
    assert_inline_chain(program.resolve(path=folder / "links/alias"))

    shutil.copy(build(folder, "-g", "-O1", *flags, name="newer"), folder / place)
    answer = program.resolve()
    assert "from another build" in answer.warnings
    assert not any(frame.named for frame in answer.frames)


@pytest.mark.parametrize("layout", ["build id", "flat"])
def test_a_debug_dir_serves_even_when_the_binary_is_gone(folder, layout):
    program = Recorded(folder)
    store = folder / "store"
    program.split(program.by_build_id(store) if layout == "build id" else store / "program.debug")
    assert "outer" not in program.resolve().names
    assert_inline_chain(program.resolve("-d", store))
    program.path.unlink()
    assert_inline_chain(program.resolve("-d", store))


def test_links_inside_a_sysroot_stay_inside_it(folder):
    program = Recorded(folder)
    root = folder / "root"
    debug_link = program.by_build_id(root / "usr/lib/debug")
    program.split(root / "store/symbols")
    debug_link.parent.mkdir(parents=True)
    debug_link.symlink_to("/store/symbols")
    (root / "usr/bin").mkdir()
    program.path.rename(root / "usr/bin/real")
    (root / "usr/bin/program").symlink_to("../" * 10 + "usr/bin/real")
    (root / "app").symlink_to("/usr/bin")
    (root / "loop").symlink_to("/loop")
    answer = program.resolve("-c", "-r", root, path="/app/program")
    assert_inline_chain(answer)
    assert answer.code
    assert not program.resolve("-c", "-r", root, path="/loop/program").code


def test_a_rebuilt_or_removed_binary_gives_offsets(folder):
    program = Recorded(folder)
    build(folder, "-g", "-O1")
    program.assert_offsets_only("build id differs")
    program.path.unlink()
    program.assert_offsets_only("no longer exists")


def test_without_a_build_id_a_change_shows_in_the_time(folder):
    program = Recorded(folder, "-Wl,--build-id=none")
    modified = program.path.stat().st_mtime_ns
    os.utime(program.path, ns=(modified, modified - modified % 10**9))
    assert_inline_chain(program.resolve())
    os.utime(program.path, ns=(modified, modified + 1000))
    program.assert_offsets_only("size or time differs")


@pytest.mark.parametrize("replace", [os.mkfifo, os.mkdir, lambda at: at.symlink_to("/dev/zero")],
                         ids=["FIFO", "folder", "device"])
def test_a_special_file_does_not_hang(folder, replace):
    program = Recorded(folder)
    program.path.unlink()
    replace(program.path)
    program.assert_offsets_only("not a regular file")


@pytest.mark.parametrize("size, reason", [(0, "not an ELF file"), (5000, "truncated"),
                                          (-10, "truncated")])
def test_a_truncated_binary(folder, size, reason):
    program = Recorded(folder)
    program.path.write_bytes(program.path.read_bytes()[:size])
    program.assert_offsets_only(reason)


@pytest.mark.parametrize("name", [".debug_info", ".debug_abbrev", ".debug_line"])
def test_corrupt_debug_data_leaves_the_symbols(folder, name):
    program = Recorded(folder)
    _, offset, size = section(program.path, name)
    with program.path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xfe" * size)
    answer = program.resolve()
    assert answer.warnings.count("is corrupt") == 1
    assert {"main", "outer"} <= answer.names


@pytest.mark.parametrize("rounds", [60, pytest.param(3000, marks=pytest.mark.soak)])
def test_random_damage_never_crashes(folder, rounds):
    program = Recorded(folder)
    sound = program.path.read_bytes()
    regions = [section(program.path, name)[1:] for name in (
        ".debug_info", ".debug_abbrev", ".debug_line", ".debug_rnglists", ".debug_str", ".symtab",
        ".strtab", ".eh_frame", ".rela.plt")] + [(0, 800), (len(sound) - 2400, 2400)]
    program.addresses = list(range(program.addresses[0] - 128, program.addresses[-1], 7))
    generator = random.Random(1)
    for _ in range(rounds):
        damaged = bytearray(sound)
        for offset, size in generator.sample(regions, 2):
            for _ in range(generator.choice([1, 4, 20])):
                # Not the separators of the driver's output.
                damaged[offset + generator.randrange(size)] = generator.choice(
                    [byte for byte in range(256) if byte not in b"\t\n\r"])
        program.path.write_bytes(damaged)
        program.resolve("-c")


def client_settings(folder, port):
    return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{port}", "no_proxy": "127.0.0.1",
            "DEBUGINFOD_CACHE_PATH": folder / "cache"}


def wait_for(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("debuginfod did not get ready")


def test_debuginfod_is_asked_only_when_it_is_set(folder):
    """The server cannot be told to listen on loopback only, so it gets a network of its own."""
    require("debuginfod", "debuginfod-find", "unshare", "nsenter", "ip")
    if run(["unshare", "-rn", "ip", "link", "set", "lo", "up"], status=None).returncode != 0:
        pytest.skip("network namespaces are not allowed")
    program = Recorded(folder)
    digits = build_id(program.path)
    (folder / "served").mkdir()
    program.path.rename(folder / "served/copy")
    port = 8002
    script = f"ip link set lo up && touch up && exec debuginfod -d :memory: -p {port} -F served"
    with start(["unshare", "-rn", "sh", "-c", script], cwd=folder,
               stderr=subprocess.DEVNULL) as server:
        inside = ["nsenter", "-t", server.pid, "-U", "-n", "--preserve-credentials"]

        def is_served():
            shutil.rmtree(folder / "cache", ignore_errors=True)  # It remembers a miss.
            return run([*inside, "debuginfod-find", "debuginfo", digits], status=None,
                       env=client_settings(folder, port)).returncode == 0
        try:
            wait_for((folder / "up").exists)
            wait_for(is_served)
            shutil.rmtree(folder / "cache")
            assert "no longer exists" in program.resolve(launcher=inside).warnings
            assert_inline_chain(program.resolve(launcher=inside, env=client_settings(folder, port)))
            run(["strip", folder / "served/copy", "-o", program.path])
            assert_inline_chain(program.resolve(launcher=inside, env=client_settings(folder, port)))
        finally:
            server.kill()


def test_an_unreachable_debuginfod_is_one_warning(folder):
    require("debuginfod")
    program = Recorded(folder, "-g0")
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        answer = program.resolve(env=client_settings(folder, not_listening.getsockname()[1]))
    assert answer.warnings.count("Check DEBUGINFOD_URLS") == 1
    assert "outer" in answer.names


def test_the_command_does_not_need_libcurl():
    libraries = run(["ldd", BUILD / "xagent"]).stdout
    assert "libdw" in libraries and "curl" not in libraries and "debuginfod" not in libraries
