"""Fixtures for all tests, and the closing line."""
import os
import shutil
import tempfile
from pathlib import Path

import pytest

import support


@pytest.fixture
def folder():
    """An empty folder that an unprivileged user can write to."""
    path = Path(tempfile.mkdtemp(prefix="xagent-test-"))
    path.chmod(0o777)
    yield path
    shutil.rmtree(path, ignore_errors=True)


def pytest_unconfigure(config):
    support.remove_stage()
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or "PYTEST_XDIST_WORKER" in os.environ:
        return
    passed, failed, errors, skipped = (
        len(reporter.stats.get(kind, [])) for kind in ("passed", "failed", "error", "skipped")
    )
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")


@pytest.fixture(params=["chromium", pytest.param("firefox", marks=pytest.mark.soak)])
def each_browser(request, monkeypatch):
    monkeypatch.setattr("browser.chosen", request.param.upper())
