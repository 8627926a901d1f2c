"""What the installed Node.js can do."""
import pytest

from support import run


def node_version():
    return int(run(["node", "-p", "parseInt(process.versions.node)"]).stdout)


def need_lines_from_node():
    if node_version() < 20:
        pytest.skip("Node.js 18 writes damaged line tables into its dump")
