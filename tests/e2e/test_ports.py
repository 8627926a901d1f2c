"""The whole agent on glibc before 2.35, on musl and on aarch64, read by this machine's command."""
import os
import shutil
from pathlib import Path

import pytest

from entry_points import assert_counted_exactly
from portable import OWN_MAKE, ForeignRecording, assert_true_profile, require_sandbox, run_contained
from support import BUILD, ROOT, Recording, require, run

OLD_RELEASE = "bullseye"  # Debian 11, with glibc 2.31
AARCH64_ROOT = "/usr/aarch64-linux-gnu"
QEMU = ["qemu-aarch64", "-cpu", "max,pauth-impdef=on", "-L", AARCH64_ROOT]
SAMPLE_FLAGS = ["-O2", "-g", "-fomit-frame-pointer", "-pthread", f"-I{ROOT}"]
LIMITED_ENV = ["timeout", "--signal=KILL", "20", "env"]
HOST_SOURCES = sorted((ROOT / "tests/hosts").glob("*.c"))
LEAST_MS = {row.split("\t")[0]: int(row.split("\t")[1])
            for row in (ROOT / "tests/hosts/expected.tsv").read_text().splitlines()}


def record_with(agent, folder, command, **options):
    settings = {"LD_PRELOAD": agent, "XAGENT_OUTPUT": folder / "test.xag"}
    assert run(command, cwd=folder, env=settings, **options).stdout.endswith("ok\n")
    return Recording(folder / "test.xag")


def record_without_dl_find_object(folder, *paths):
    agent = BUILD / "tests/loader_list/libxagent.so"
    assert "_dl_find_object" not in run(["readelf", "-p", ".rodata", agent]).stdout
    return record_with(agent, folder, [BUILD / "tests" / path for path in paths])


def test_the_loader_s_list_serves_in_place_of_dl_find_object(folder):
    assert_true_profile(record_without_dl_find_object(
        folder, "programs/portable", "programs/portable.plugin.so"))


def test_the_loader_s_list_tells_libraries_at_one_address_apart(folder):
    recording = record_without_dl_find_object(folder, "hosts/plugin_same_address")
    for plugin in ("plugin_one", "plugin_two"):
        assert recording.weight("main", plugin, "spin_marker") == pytest.approx(240e6, rel=0.2)


def test_the_loader_s_list_keeps_up_with_threads_that_load_and_unload(folder):
    recording = record_without_dl_find_object(folder, "hosts/dlopen_churn")
    assert recording.weight("spin_marker") >= LEAST_MS["dlopen_churn"] * 1e6
    assert recording.weight("[truncated]") <= 0.05 * recording.weight()


def test_the_loader_s_list_notices_libraries_that_libc_unloads_by_itself(folder):
    recording = record_without_dl_find_object(folder, "programs/iconv_churn")
    assert recording.weight("main", "convert_to", "gconv") > 0.3 * recording.weight()
    assert recording.weight("[truncated]") <= 0.02 * recording.weight()
    assert not any("[jit]" in frame for frames, _ in recording.stacks for frame in frames)


def test_x86_64_under_qemu(folder):
    """As an x86-64 image runs on an Arm laptop."""
    require("qemu-x86_64")
    if os.uname().machine != "x86_64":
        pytest.skip("the build is not for x86-64")
    program = BUILD / "tests/programs/portable"
    run(["qemu-x86_64", "-E", f"LD_PRELOAD={BUILD / 'libxagent.so'}", "-E",
         "XAGENT_OUTPUT=test.xag", program, f"{program}.plugin.so"], cwd=folder)
    assert_true_profile(Recording(folder / "test.xag"))


def test_system_calls_are_recognised_without_rcx_and_r11(folder):
    """As on a CPU with FRED."""
    settings = {"LD_PRELOAD": BUILD / "tests/fred/libxagent.so", "XAGENT_OUTPUT": "test.xag",
                "XAGENT_EVENT": "wall"}
    run([BUILD / "tests/programs/idle_threads", 4, 500], cwd=folder, env=settings)
    recording = Recording(folder / "test.xag")
    for way in ("in_sleep", "in_condition", "in_read", "in_mutex"):
        assert recording.off_cpu(way) >= 0.95 * recording.weight(way) > 400e6


def build_port(target):
    """Tests that run at once take turns, as they share the build folder."""
    make = ["flock", BUILD, "make", "-s", f"BUILD={BUILD}"]
    fetched = run([*make, BUILD / "lz4/lib/lz4.c"], cwd=ROOT, env=OWN_MAKE, status=None,
                  timeout=900)
    if fetched.returncode != 0 and not (BUILD / "lz4/lib/lz4.c").exists():
        pytest.skip(f"the source of lz4 cannot be had: {fetched.stderr}")
    run([*make, f"agent-{target}"], cwd=ROOT, env=OWN_MAKE, timeout=900)
    return BUILD / target / "libxagent.so"


def compile_sample(compiler, folder, source):
    """Builds a program and its plugins, or returns None if this C library lacks what it uses."""
    program = folder / source.stem
    command = [*compiler, *SAMPLE_FLAGS, source, "-o"]
    if "ifdef PLUGIN" in source.read_text():
        for number, suffix in ((1, "plugin"), (2, "plugin2")):
            run([*command, f"{program}.{suffix}.so", f"-DPLUGIN={number}", "-shared", "-fPIC"])
    linked = [f"{program}.plugin.so"] if source.stem == "early_threads" else []
    return program if run([*command, program, *linked], status=None).returncode == 0 else None


def compile_hosts(compiler, folder):
    return [source.stem for source in HOST_SOURCES if compile_sample(compiler, folder, source)]


def assert_hosts_are_unharmed(hosts, record, least_count):
    """`record(host, has_agent)` runs one. Those that fail even without the agent are left out."""
    passed = []
    harmed = {}
    for host in hosts:
        result, recording = record(host, True)
        if result.returncode == 0 and recording.weight("spin_marker") >= LEAST_MS[host] * 1e6:
            passed.append(host)
        elif record(host, False)[0].returncode == 0:
            harmed[host] = (result.returncode, result.stderr, recording.weight("spin_marker"))
    print(f"{len(passed)} hosts passed; left out: {sorted(set(LEAST_MS) - {*passed, *harmed})}")
    assert harmed == {} and len(passed) >= least_count


@pytest.mark.soak
@pytest.mark.parametrize("target, compiler", [("musl", "musl-gcc"),
                                              ("aarch64", "aarch64-linux-gnu-gcc")])
def test_hooks_on_other_targets(folder, target, compiler):
    require(compiler, *QEMU[:target == "aarch64"])
    hooks = build_port(target).with_name("libxagent-hooks.so")

    def record(name, has_agent):
        settings = [f"XAGENT_OUTPUT={name}.xag", "XAGENT_EVENT=cpu,alloc,lock",
                    "XAGENT_ALLOC_INTERVAL=0", *([*QEMU, "-E"] if target == "aarch64" else []),
                    f"LD_PRELOAD={hooks if has_agent else ''}"]
        result = run([*LIMITED_ENV, *settings, folder / name], cwd=folder, status=None)
        return result, Recording(folder / f"{name}.xag")

    compile_sample([compiler], folder, ROOT / "tests/programs/entry_points.c")
    result, recording = record("entry_points", True)
    assert_counted_exactly(recording, result.stderr, 18)
    hosts = [source.stem for source in HOST_SOURCES if source.stem.startswith(("alloc_", "lock_"))
             and compile_sample([compiler], folder, source)]
    assert_hosts_are_unharmed(hosts, record, 11)
    compile_sample([compiler], folder, ROOT / "tests/workloads/locks.c")
    result, recording = record("locks", True)
    waited = dict(map(str.split, result.stdout.splitlines()))
    for waiter, holder in ("look_up", "rebuild_table"), ("read_config", "reload_config"):
        truth = pytest.approx(int(waited[waiter]), rel=0.1)
        assert recording.of("lock").weight(waiter) == truth
        assert recording.of("lock-holder").weight(holder) == truth


@pytest.mark.soak
def test_musl(folder):
    require("musl-gcc")
    agent = build_port("musl")
    program = compile_sample(["musl-gcc"], folder, ROOT / "tests/programs/portable.c")
    assert_true_profile(record_with(agent, folder, [program, f"{program}.plugin.so"]))
    (folder / "test.xag").unlink()
    run([BUILD / "xagent", "record", "-o", "test.xag", "--", program, f"{program}.plugin.so"],
        cwd=folder, env={"XAGENT_LIBRARY": agent})
    assert_true_profile(Recording(folder / "test.xag"))

    def record(host, has_agent):
        output = folder / f"{host}.xag"
        settings = [f"LD_PRELOAD={agent}", f"XAGENT_OUTPUT={output}"] * has_agent
        return run([*LIMITED_ENV, *settings, folder / host], cwd=folder, status=None), \
            Recording(output)

    hosts = compile_hosts(["musl-gcc", "-idirafter", BUILD / "musl/include"], folder)
    # One starts the system's shell, which cannot load a musl library. The other waits for an EINTR
    # that musl's sigtimedwait never gives. The third works only in threads that musl starts itself.
    unfit = ("spawn_family", "blocking_calls", "notified_threads")
    assert_hosts_are_unharmed([host for host in hosts if host not in unfit], record, 25)


@pytest.mark.soak
@pytest.mark.parametrize("protection", ["none", "standard"])
def test_aarch64_under_qemu(folder, protection):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    agent = build_port("aarch64")
    compiler = ["aarch64-linux-gnu-gcc", f"-mbranch-protection={protection}"]
    program = compile_sample(compiler, folder, ROOT / "tests/programs/portable.c")

    def record(*variables):
        run([*QEMU,
             *(word for text in (f"LD_PRELOAD={agent}", "XAGENT_OUTPUT=test.xag", *variables)
               for word in ("-E", text)), program, f"{program}.plugin.so"], cwd=folder)
        return ForeignRecording(folder / "test.xag", root)

    root = folder / "root"
    shutil.copytree(f"{AARCH64_ROOT}/lib", root / "lib",
                    ignore=shutil.ignore_patterns("*.a", "*san.so*"))
    for path in (agent, program, Path(f"{program}.plugin.so")):
        (root / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    recording = record()
    assert_true_profile(recording)
    assert recording.weight("__libc_start_main", "in_plugin") == recording.weight("in_plugin")

    # libunwind 1.6 cannot read the tables of code that signs its return addresses.
    (folder / "test.xag").unlink()
    recording = record("XAGENT_UNWIND=dwarf", f"LD_LIBRARY_PATH={BUILD / 'libunwind-aarch64/lib'}")
    assert not any("libunwind" in note for note in recording.info["notes"])
    if protection == "none":
        assert_true_profile(recording)
    whole = recording.weight("__libc_start_main", "in_plugin")
    assert whole + recording.weight("[truncated]", "in_plugin") == recording.weight("in_plugin")

    # Every call now goes through the loader's resolver, whose unwind table is off by 16 bytes.
    resolving = [frames for frames, _ in record("LD_BIND_NOT=1", "XAGENT_CLOCK=hrtimer",
                                                "XAGENT_HZ=4000").stacks
                 if "clock_us" in frames and "ld-linux" in frames[-1]]
    whole = [frames for frames in resolving if "inner" in frames or "in_plugin" in frames]
    assert len(whole) >= max(3, 0.8 * len(resolving)), resolving


@pytest.mark.soak
def test_hosts_on_aarch64_under_qemu(folder):
    require("aarch64-linux-gnu-gcc", "qemu-aarch64")
    agent = build_port("aarch64")

    def record(host, has_agent):
        settings = ["-E", f"LD_PRELOAD={agent}", "-E", f"XAGENT_OUTPUT={host}.xag"] * has_agent
        result = run([*LIMITED_ENV, *QEMU, *settings, folder / host], cwd=folder, status=None)
        return result, Recording(folder / f"{host}.xag")

    # qemu does not keep a full signal mask as it was set, which leaves this one [unsampled].
    hosts = compile_hosts(["aarch64-linux-gnu-gcc"], folder)
    assert_hosts_are_unharmed([host for host in hosts if host != "sigurg_awaited"], record, 20)


def bootstrap_old_release(root):
    require("debootstrap")
    require_sandbox()
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    mirror = run(["apt-cache", "madison", "base-files"]).stdout.splitlines()[-1].split()[4]
    result = run(["debootstrap", "--variant=minbase",
                  "--include=gcc,make,libc6-dev,liblz4-dev,libunwind-dev,libxxhash-dev",
                  OLD_RELEASE, root, mirror], status=None, timeout=1800)
    if "Failed getting release file" in result.stdout:
        pytest.skip(f"{mirror} does not have {OLD_RELEASE}")
    assert result.returncode == 0, result.stdout[-2000:]


@pytest.mark.soak
def test_the_previous_debian_release(folder):
    root = folder / "root"
    bootstrap_old_release(root)
    (root / "out").mkdir()
    inside = ["bwrap", "--unshare-pid", "--bind", root, "/", "--proc", "/proc", "--dev", "/dev",
              "--ro-bind", ROOT, "/source", "--bind", folder, "/out", "--chdir", "/out"]
    sources = [ROOT / "tests/programs/portable.c", *HOST_SOURCES]
    products = [f"/app/{source.relative_to(ROOT).with_suffix(suffix)}" for source in sources
                for suffix in ("", ".plugin.so", ".plugin2.so")
                if suffix == "" or "ifdef PLUGIN" in source.read_text()]
    make = [*inside, "make", "-s", "-C", "/source", "BUILD=/app"]
    run([*make, "agent"], env=OWN_MAKE, timeout=900)
    run([*make, "--keep-going", *products], env=OWN_MAKE, timeout=900, status=None)

    program = "/app/tests/programs/portable"
    for deny in (None, "eperm"):
        run_contained(root, folder, [program, f"{program}.plugin.so"], deny=deny,
                      agent="/app/libxagent.so", unwind="dwarf")
        recording = ForeignRecording(folder / "test.xag", root)
        assert_true_profile(recording)
        assert not any("libunwind" in note for note in recording.info["notes"])

    def record(host, has_agent):
        settings = ["LD_PRELOAD=/app/libxagent.so", f"XAGENT_OUTPUT={host}.xag"] * has_agent
        result = run([*inside, *LIMITED_ENV, *settings, f"/app/tests/hosts/{host}"], status=None)
        return result, ForeignRecording(folder / f"{host}.xag", root)

    assert_hosts_are_unharmed([source.stem for source in HOST_SOURCES], record, 30)
