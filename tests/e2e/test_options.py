"""The forms that options take, and what is said of wrong ones."""
import json

import pytest

from support import BUILD, xagent


@pytest.fixture
def stacks(folder):
    (folder / "-stacks").write_text("a 3\nb 2\nc 1\n")
    return folder / "-stacks"


@pytest.mark.parametrize("words", ["--limit 2 FILE", "--limit=2 FILE", "-n 2 FILE", "-n2 FILE",
                                   "-n=2 FILE", "FILE -n 2", "-n 1 FILE -n 2", "-n2 -- -stacks"])
def test_every_form_of_an_option_is_taken(folder, stacks, words):
    words = [stacks if word == "FILE" else word for word in words.split()]
    result = xagent("report", "--json", *words, cwd=folder, env={"POSIXLY_CORRECT": "1"})
    assert [row["name"] for row in json.loads(result.stdout)["rows"]] == ["a", "b"]


@pytest.mark.parametrize("words, message", [
    ("report x --limit", "--limit needs a value: ROWS"),
    ("report x -n", "--limit needs a value: ROWS"),
    ("report -n =2 x", "not '=2'"),
    ("report --json=yes x", "--json takes no value"),
    ("report --help=x", "--help takes no value"),
    ("report x --nonsense=secret", "unknown option '--nonsense';"),
    ("report -z x", "unknown option '-z';"),
    ("report x --lim", "unknown option '--lim';"),
    ("report --t x", "unknown option '--t';"),
    ("push --token secret x", "unknown option '--token';"),
    ("report", "report needs FILE"),
    ("stop x y", "'y' is one argument too many"),
])
def test_wrong_usage_is_named(words, message):
    errors = xagent(*words.split(), status=2).stderr
    assert message in errors and errors.count("\n") == 1 and "secret" not in errors


def test_options_after_the_recorded_program_are_its_own(folder):
    result = xagent("record", "-o", folder / "a.xag", "echo", "-o", "--", "--help",
                    env={"XAGENT_LIBRARY": BUILD / "libxagent.so"})
    assert result.stdout == "-o -- --help\n"
