"""The answer that the programs named entry_points and operators print, against a recording."""


def assert_counted_exactly(recording, printed, least_cases):
    expected = {name: (int(allocated), int(live)) for name, allocated, live in
                (line.split() for line in printed.splitlines() if not line.startswith("xagent:"))}
    alloc, live = recording.of("alloc"), recording.of("live")
    assert len(expected) >= least_cases
    assert {name: (alloc.weight(name), live.weight(name)) for name in expected} == expected
