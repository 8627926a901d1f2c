"""What the real writer is given, the real reader gives back."""
import json
from collections import Counter

import pytest

from support import BUILD, Recording, require, run, xagent


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_random_samples_survive_the_round_trip(folder, seed):
    require("lz4")
    path = folder / "test.xag"
    stacks, labels = Counter(), Counter()
    for line in run([BUILD / "tests/unit/writer_driver", seed, path]).stdout.splitlines():
        stack, weight, label = line.split()
        stacks[stack] += int(weight)
        labels[f"k={label}"] += int(weight)
    run(["lz4", "-t", path])
    assert {";".join(frames): weight for frames, weight in Recording(path).stacks} == stacks
    rows = json.loads(xagent("report", "--by", "label", "--json", path).stdout)["rows"]
    assert {row["name"]: row["total"] for row in rows} == labels
