"""Runs Node.js scripts that drive a headless browser; they start it with web/browser.mjs."""
import os
import re
import shutil

import pytest

import support
from node import node_version

NODE_MODULES = support.ROOT / "tools/web/node_modules"
OLDEST_NODE = 18  # That of Debian 12 and Ubuntu 24.04; playwright-core drops it in 1.62.
OLDEST_FIREFOX = 143  # The driver sends it network.addDataCollector.
PROGRAMS = {"CHROMIUM": "chromium", "FIREFOX": "firefox-esr"}

# Marks a test that runs in Chromium, and in the soak in Firefox too.
each = pytest.mark.usefixtures("each_browser")
chosen = "CHROMIUM"


def major_version(program):
    return int(re.search(r"\d+", support.run([program, "--version"]).stdout)[0])


def run_script(script, *arguments, **options):
    """Skips the test if there is no browser, or nothing to drive it with."""
    support.require("node")
    program = os.environ.get(chosen) or shutil.which(PROGRAMS[chosen])
    if program is None:
        pytest.skip(f"{PROGRAMS[chosen]} is not installed; {chosen} may name another build of it")
    if not (NODE_MODULES / "playwright-core").exists():
        pytest.skip("playwright-core is not installed: run `make deps test`")
    if node_version() < OLDEST_NODE:
        pytest.skip(f"playwright-core needs Node.js {OLDEST_NODE}")
    if chosen == "FIREFOX" and major_version(program) < OLDEST_FIREFOX:
        pytest.skip(f"playwright-core needs Firefox {OLDEST_FIREFOX}")
    variables = dict.fromkeys(PROGRAMS, "") | {chosen: program}
    return support.run(["node", script, *arguments], env=variables, **options)
