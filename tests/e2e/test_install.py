"""make install, the package and the tarball, each used with the checkout out of sight."""
import os
import re
import shutil
import sys

import pytest

from portable import (COMMAND, OWN_MAKE, ForeignRecording, add_libc, assert_true_profile,
                      require_sandbox, run_contained)
from support import BUILD, ROOT, Recording, perf_is_allowed, require, run, stage, xagent


def make(folder, *words):
    """Runs make with the built programs as they are, and with its products in `folder`."""
    build = folder / "build"
    if not build.exists():
        build.mkdir()
        for name in ("xagent", "libxagent.so", "libxagent-hooks.so", "relocatable"):
            (build / name).symlink_to(BUILD / name)
    return run(["make", "-s", "-o", "all", "-o", build / "relocatable/xagent", f"BUILD={build}",
                *words], cwd=ROOT, env=OWN_MAKE)


def run_without_checkout(folder, command):
    require_sandbox()
    hidden = (word for path in (BUILD, ROOT, stage()) for word in ("--tmpfs", path))
    return run(["bwrap", "--unshare-user", "--dev-bind", "/", "/", *hidden, *command], cwd=folder)


def assert_works(folder, command):
    """Records and reports with this copy of xagent."""
    for name in ("portable", "portable.plugin.so"):
        shutil.copy(stage() / "programs" / name, folder)
    run_without_checkout(folder, [command, "record", "-o", "test.xag", "--", "./portable",
                                  "./portable.plugin.so"])
    tree = run_without_checkout(folder, [command, "report", "--tree", "test.xag"]).stdout
    assert "in_plugin" in tree
    assert_true_profile(Recording(folder / "test.xag"))
    shutil.copy(stage() / "programs/entry_points", folder)
    run_without_checkout(folder, [command, "record", "-e", "alloc", "-o", "heap.xag",
                                  "./entry_points"])
    assert Recording(folder / "heap.xag").weight("by_large_malloc") > 0


def assert_runs_every_event(folder, command, libraries):
    """Each recording is made and reported by this copy, and must name the function at fault."""
    for path in ("programs/faults", "workloads/price_service"):
        shutil.copy(stage() / path, folder)
    shutil.copy(ROOT / "tests/workloads/job.py", folder)

    def check(line, functions_by_event):
        (folder / "event.xag").unlink(missing_ok=True)
        run_without_checkout(folder, line)
        for event, function in functions_by_event.items():
            report = [command, "report", "--tree", "--event", event, "event.xag"]
            assert function in run_without_checkout(folder, report).stdout, (line, event)

    record = [command, "record", "-o", "event.xag"]
    check([*record, "-e", "all", "./price_service"],
          {"wall": "refresh_cache", "lock": "look_up_price", "lock-holder": "refresh_cache"})
    check([*record, "-e", "all", sys.executable, "job.py"],
          {"cpu": "dedupe", "alloc": "Archive.pack"})
    check([*record, "--unwind", "dwarf", "./faults"], {"cpu": "fault_often"})
    if os.uname().machine == "x86_64":
        assert "libunwind" not in " ".join(Recording(folder / "event.xag").info["notes"])
    if perf_is_allowed():
        check([*record, "-e", "page-faults", "./faults"], {"page-faults": "fault_often"})
    for library, event, program, function in (
            ("libxagent.so", "cpu", "./faults", "fault_often"),
            ("libxagent-hooks.so", "alloc", "./entry_points", "by_large_malloc")):
        check(["env", f"LD_PRELOAD={libraries / library}", f"XAGENT_EVENT={event}",
               "XAGENT_OUTPUT=event.xag", program], {event: function})


def assert_header_is_found(folder, prefix):
    require("pkg-config")
    (folder / "user.c").write_text("#include <xagent.h>\nint main(void) { return xagent_flush(); }")
    script = ('eval "cc user.c -o user $(pkg-config --cflags --libs xagent)" && ./user && '
              'eval "test -f $(pkg-config --variable=agent xagent)" && '
              'eval "test -f $(pkg-config --variable=hooks xagent)"')
    run(["bash", "-c", script], cwd=folder, env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"})


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def test_an_installation_works(folder):
    prefix = folder / "my tools"
    make(folder, "install", f"PREFIX={prefix}")
    assert_works(folder, prefix / "bin/xagent")
    assert_header_is_found(folder, prefix)


def test_uninstall_removes_what_install_staged_and_nothing_else(folder):
    staged = folder / "staged"
    foreign = staged / "opt/share/man/man1/xagent-of-mine.1"
    foreign.parent.mkdir(parents=True)
    foreign.write_text("mine")
    make(folder, "install", f"DESTDIR={staged}", "PREFIX=/opt")
    assert "opt/lib/xagent/libxagent.so" in files_in(staged)
    assert "prefix=/opt\n" in (staged / "opt/lib/pkgconfig/xagent.pc").read_text()
    make(folder, "uninstall", f"DESTDIR={staged}", "PREFIX=/opt")
    assert files_in(staged) == {str(foreign.relative_to(staged))}


def test_the_package_installs_works_and_leaves(folder):
    require("dpkg-deb", "dpkg-shlibdeps")
    make(folder, "deb")
    [package] = (folder / "build").glob("xagent_*.deb")
    depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert "libdw1" in depends and "libc6 (>=" in depends and "curl" not in depends
    root = folder / "root"
    (root / "var/lib/dpkg").mkdir(parents=True)
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root,depends,bad-path",
            "--path-include=*"]
    run([*dpkg, "--install", package])
    assert {"copyright", "licences/lz4.txt"} <= files_in(root / "usr/share/doc/xagent")
    assert_works(folder, root / "usr/bin/xagent")
    assert_runs_every_event(folder, root / "usr/bin/xagent", root / "usr/lib/xagent")
    run([*dpkg, "--purge", "xagent"])
    assert files_in(root / "usr") == set()


def unpack_tarball(folder):
    make(folder, "dist")
    [tarball] = (folder / "build").glob("xagent-*.tar.gz")
    unpacked = folder / "moved here"
    unpacked.mkdir()
    run(["tar", "-xf", tarball, "--strip-components=1", "-C", unpacked])
    return unpacked


def test_the_tarball_works_anywhere_and_states_its_needs(folder):
    unpacked = unpack_tarball(folder)
    (folder / "link").symlink_to(unpacked / "bin/xagent")
    assert_works(folder, folder / "link")
    (folder / "agent").symlink_to(unpacked / "agent")  # LD_PRELOAD cannot hold a space
    assert_runs_every_event(folder, folder / "link", folder / "agent")
    assert_header_is_found(folder, unpacked)
    versions = re.findall(r"Name: GLIBC_2\.(\d+)\S* +Flags:", run(
        ["readelf", "--version-info", *(unpacked / "agent").glob("*.so*")]).stdout)
    needed = max(map(int, versions))
    assert f"agent needs glibc 2.{needed} " in (unpacked / "REQUIREMENTS").read_text()
    assert needed <= int(os.confstr("CS_GNU_LIBC_VERSION").split(".")[1])  # it has just run here
    notice = (unpacked / "NOTICE").read_text().lower()
    for library in unpacked.glob("*/lib*.so.*"):
        assert re.match(r"lib([a-z0-9]+)", library.name)[1] in notice
    if shutil.which("dpkg-query"):
        assert {"lz4.txt", "xxhash.txt", "libiberty.txt", "elfutils.txt", "LGPL-3"} <= \
            files_in(unpacked / "agent/licences")

    # Its agent folder alone is enough for a bare root.
    root = add_libc(folder / "root")
    shutil.copytree(unpacked / "agent", root / "agent")
    run_contained(root, folder, COMMAND, unwind="dwarf", output="/out/bare.xag")
    recording = ForeignRecording(folder / "bare.xag", root)
    assert_true_profile(recording)
    assert recording.weight("_start", "main", "in_plugin") == recording.weight("in_plugin")
    if os.uname().machine == "x86_64":
        assert not any("libunwind" in note for note in recording.info["notes"])

    # Its command needs only glibc.
    shutil.copytree(unpacked, root / "xagent")
    libm = re.search(r"(/\S+/libm\.so\.6)", run(["ldd", BUILD / "xagent"]).stdout)[1]
    shutil.copy(libm, root / libm[1:])
    command = ["/xagent/bin/xagent", "report", "--tree", "/out/bare.xag"]
    report = run_contained(root, folder, command, agent="")
    assert "in_plugin" in report.stdout


@pytest.mark.soak
def test_a_clone_builds_and_installs_for_an_ordinary_user(folder):
    require("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    run(["git", "clone", "-q", ROOT.as_uri(), folder / "clone"], umask=0)
    run(["make", "-s", "-j2", "install", f"PREFIX={folder / 'prefix'}"], cwd=folder / "clone",
        env={**OWN_MAKE, "HOME": folder}, unprivileged=True, timeout=1200)
    shutil.rmtree(folder / "clone")
    assert_works(folder, folder / "prefix/bin/xagent")


def help_of(*words):
    return run([BUILD / "xagent", *words, "--help"]).stdout


def commands():
    return re.findall(r"^  (\S+)  ", help_of().split("Commands:")[1], re.M)


def test_each_man_page_holds_every_word_of_the_help(folder):
    require("groff")
    make(folder, "install", f"PREFIX={folder}")
    assert {"record", "report"} <= set(commands())
    for words in [[], *([command] for command in commands())]:
        page = folder / "share/man/man1" / ("-".join(["xagent", *words]) + ".1")
        shown = run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=999n", page])
        assert shown.stderr == ""
        remaining = iter(re.findall(r"[\w%=-]+", shown.stdout.lower()))
        for word in re.findall(r"[\w%=-]+", help_of(*words).lower())[1:]:
            assert word in remaining, f"{page.name} lacks {word}"


def complete(*words):
    script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_xagent "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}"')
    return run(["bash", "-c", script, ROOT / ".ci/packaging/completion.bash", BUILD / "xagent",
                *words]).stdout.split()


def test_completion_offers_every_command_and_option():
    assert set(complete("")) == {*commands(), "--help", "--version"}
    for command in commands():
        listed = re.findall(r"^ {2,6}(?:-., )?(--[a-z-]+)", help_of(command), re.M)
        assert complete(command, "--") == listed and "--help" in listed


@pytest.mark.parametrize("command, option", [("report", "--by"), ("convert", "--format")])
def test_completion_offers_the_values_that_are_accepted(command, option):
    refusal = xagent(command, option, "nonsense", "/dev/null", status=2).stderr
    values = complete(command, option, "")
    assert len(values) >= 7 and all(value in refusal for value in values)


def test_completion_of_record():
    assert complete("record", "--clock", "") == ["auto", "perf", "timer", "hrtimer"]
    assert complete("record", "--clock", "=", "h") == ["hrtimer"]
    assert complete("record", "-e", "w") == ["wall"]
    assert complete("record", "-o", "") == complete("record", "--", "ls", "--") == []
    assert "sleep" in complete("record", "--", "slee")
