"""Runs each C unit test: tests/unit/NAME_test.c is built as build/tests/unit/NAME_test."""
import pytest

from support import BUILD, ROOT, run


@pytest.mark.parametrize("name", sorted(p.stem for p in (ROOT / "tests/unit").glob("*_test.c")))
def test_unit(name, folder):
    run([BUILD / "tests/unit" / name], cwd=folder)
