"""Heap profiles of real programs, against the bytes that those are known to allocate."""
import os
import signal

import pytest

from support import Recording, record, stage

BLOCK = 1000
PAGE = os.sysconf("SC_PAGESIZE")
EXACT = {"event": "alloc", "alloc_interval": 0}


def serve(folder, commands, settings=EXACT, **options):
    return record(folder, [stage() / "programs/heap_service", *commands.split()],
                  settings=settings, **options)


def check_workload(folder, settings, tolerance):
    recording = record(folder, [stage() / "workloads/heap"], settings=settings, timeout=400)
    alloc, count, peak, live = (recording.of(*view) for view in (
        ["alloc"], ["alloc", "--count"], ["peak"], ["live"]))
    for name, *truths in map(str.split, recording.result.stdout.splitlines()):
        for view, truth in zip((alloc, count, peak, live), map(int, truths)):
            # One sample of a block that dies young can be live at the estimated peak.
            slack = 0.02 * view.weight() if tolerance and truth == 0 else 0
            # The program leaves out the one block that it leaks just before its spike.
            slack += 200 if view is peak and name == "leak" else 0
            assert view.weight(name) == pytest.approx(truth, rel=tolerance, abs=slack), view.flags


def test_each_function_is_within_15_percent_by_default(folder):
    check_workload(folder, {"event": "cpu,alloc"}, 0.15)


@pytest.mark.soak
def test_each_function_is_exact_with_interval_0(folder):
    check_workload(folder, EXACT, 0)


@pytest.mark.parametrize("interval", [None, "4k"])
def test_a_small_heap_gets_useful_figures(folder, interval):
    """10 MB in 64 KiB steps is 150 samples, so 8% is one standard error; at 4 KiB it is 2%."""
    settings = {"event": "alloc", **({"alloc_interval": interval} if interval else {})}
    recording = serve(folder, "leak 10000", settings)
    assert recording.of("live").weight("leak") == \
        pytest.approx(10000 * BLOCK, rel=0.1 if interval else 0.35)


def test_a_slow_leak_keeps_its_samples_beside_a_hot_loop_in_the_same_wrapper(folder):
    live = serve(folder, "churn 10000", {"event": "alloc"}).of("live")
    assert live.weight("leak_beside_churn") == pytest.approx(10000 * BLOCK, rel=0.5)
    assert live.info["samples"] > 50


def test_a_resize_counts_once_and_a_failed_one_not_at_all(folder):
    recording = serve(folder, "map 1 regrow 40")
    assert recording.of("peak").weight("regrow") == 41 * BLOCK
    assert recording.of("alloc").weight("regrow") == 81 * BLOCK
    assert recording.of("live").weight("map") == PAGE


def test_a_large_block_is_written_even_after_a_burst_and_before_an_unseen_wait(folder):
    commands = "keep 3 release " * 600 + "map 5000 kill-in 200 hang"
    recording = serve(folder, commands, status=-signal.SIGKILL)
    assert recording.of("live").weight("map") == 5000 * PAGE


def test_a_block_freed_by_another_thread_is_no_leak(folder):
    recording = serve(folder, "keep 5000 leak 7 release-elsewhere")
    assert recording.of("peak").weight("main", "keep") == 5000 * BLOCK
    assert recording.of("live").weight("keep") == 0
    assert recording.of("live").weight("leak") == 7 * BLOCK


@pytest.mark.parametrize("ending", ["", "start leak 1"])
def test_a_block_freed_while_sampling_is_stopped_is_no_leak(folder, ending):
    recording = serve(folder, f"keep 5000 leak 7 stop release leak 100 {ending}")
    assert recording.of("live").weight("keep") == 0
    assert recording.of("live").weight("leak") == (7 + bool(ending)) * BLOCK
    assert not any("No end is recorded" in note for note in recording.info["notes"])


def test_inherited_blocks_stay_the_parents(folder):
    recording = serve(folder, "keep 30 fork release leak 5")
    assert recording.of("alloc").weight("keep") == 30 * BLOCK
    assert recording.of("live").weight("keep") == 30 * BLOCK
    assert recording.of("live").weight("leak") == 5 * BLOCK


def test_a_program_after_an_exec_has_its_own_heap(folder):
    recording = serve(folder, "keep 30 exec leak 5")
    assert recording.of("alloc").weight("keep") == 30 * BLOCK
    assert recording.of("live").weight("leak") == 5 * BLOCK


def test_blocks_keep_the_labels_of_their_allocation(folder):
    recording = serve(folder, "label a leak 3 label b leak 4 label c")
    assert recording.of("live", "--label", "phase=b").weight() == 4 * BLOCK


def test_a_mapping_can_be_given_back_in_parts(folder):
    recording = serve(folder, "map 100 unmap 10 5 unmap 90 10 unmap 0 12")
    assert recording.of("alloc").weight("map") == 100 * PAGE
    assert recording.of("live").weight("map") == 75 * PAGE


@pytest.mark.parametrize("then", ["work 5000", "sleep 5000"])
def test_the_heap_is_known_after_a_kill(folder, then):
    recording = serve(folder, f"keep 3000 leak 5000 release leak 1 kill-in 300 {then}",
                      status=-signal.SIGKILL)
    assert recording.of("live").weight("leak") == 5001 * BLOCK
    assert recording.of("live").weight("keep") == 0


def test_resident_memory_is_read_before_a_last_sleep(folder):
    recording = serve(folder, "leak 100000 kill-in 200 sleep 5000", {"event": "alloc"},
                      status=-signal.SIGKILL)
    assert recording.info["heap"]["resident_bytes"] >= 100000 * BLOCK


def test_a_kill_in_an_unseen_wait_loses_a_64th_of_the_heap_at_most(folder):
    recording = serve(folder, "leak 5000 kill-in 200 hang", status=-signal.SIGKILL)
    assert recording.of("live").weight("leak") >= 5000 * BLOCK * 63 / 64


def test_one_piece_alone_has_the_whole_live_heap(folder):
    serve(folder, "keep 400 leak 900 work 1100 release drip 120 10",
          {**EXACT, "event": "cpu,alloc", "rotate_time": "1s"})
    pieces = sorted(folder.iterdir())
    assert len(pieces) >= 3
    for part in (pieces[-1], folder):
        live = Recording(part).of("live")
        assert [live.weight(name) for name in ("keep", "leak", "drip")] == \
            [0, 900 * BLOCK, 120 * BLOCK]
    assert Recording(pieces[-1]).of("alloc").weight("leak") == 0
    assert Recording(folder).of("alloc").weight("leak") == 900 * BLOCK


@pytest.mark.soak
def test_a_full_table_makes_sampling_sparser_and_says_so(folder):
    count = 9_000_000
    recording = serve(folder, f"leak-small {count}", timeout=400)
    assert any("more sparsely" in note for note in recording.info["notes"])
    assert recording.of("live").weight("leak_small") == pytest.approx(count * 8, rel=0.02)
