"""Runs Node.js scripts that drive headless Chromium; they start it with web/browser.mjs."""
import os
import shutil

import pytest

import support

NODE_MODULES = support.ROOT / "tools/web/node_modules"
OLDEST_NODE = 18  # That of Debian 12 and Ubuntu 24.04; playwright-core drops it in 1.62.


def run_script(script, *arguments, **options):
    """Skips the test if there is no browser, or nothing to drive it with."""
    support.require("node")
    chromium = os.environ.get("CHROMIUM") or shutil.which("chromium")
    if chromium is None:
        pytest.skip("chromium is not installed; CHROMIUM may name another build of it")
    if not (NODE_MODULES / "playwright-core").exists():
        pytest.skip("playwright-core is not installed: run `make deps test`")
    if int(support.run(["node", "-p", "parseInt(process.versions.node)"]).stdout) < OLDEST_NODE:
        pytest.skip(f"playwright-core needs Node.js {OLDEST_NODE}")
    return support.run(["node", script, *arguments], env={"CHROMIUM": chromium}, **options)
