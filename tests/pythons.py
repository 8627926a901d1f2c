"""The Python interpreters that tests try: the system's, those on PATH, and any that the variable
XAGENT_TEST_PYTHONS lists, with colons or spaces between them."""
import functools
import os
import re
import shutil
import subprocess

SYSTEM = "/usr/bin/python3"
VERSIONS = ["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15"]


def executable(command):
    """A version manager puts scripts on PATH, also for versions that it then refuses to run."""
    asked = [command, "-c", "import os, sys; print(os.path.realpath(sys.executable))"]
    return subprocess.run(asked, capture_output=True, text=True, timeout=60).stdout.strip()


@functools.cache
def installed():
    listed = re.split(r"[:\s]+", os.environ.get("XAGENT_TEST_PYTHONS", ""))
    found = [SYSTEM, *listed, *(shutil.which(f"python{version}") for version in VERSIONS)]
    return [path for path in dict.fromkeys(map(executable, filter(None, found))) if path]
