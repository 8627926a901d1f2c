"""A real large program: libLLVM and libclang-cpp under clang."""
from collections.abc import Iterator

import running
from costs import calibration, handler_text
from profilers import Xagent
from results import Session, Target, at_least, at_most, number
from workloads import SOURCES


def measure(session: Session) -> Iterator[Target]:
    agent = Xagent()
    costs = calibration(session.quick)
    run = agent.record(["clang++", "-O2", "-c", SOURCES / "templates.cc", "-o", "templates.o"])
    yield at_most("clang with libLLVM: cost a sample against the empty handler's",
                  costs.costs_us([run])[0] / costs.empty_us, 2, "×",
                  f"{handler_text([run])}, pause {number(costs.empty_us)} µs")
    yield at_least("clang: complete stacks", 100 * agent.complete_share(), 99, "%")
    report = running.measure(agent.report_command("clang++"))
    yield at_most("clang: first report", report.wall_ns / 1e9, 5, " s",
                  f"{number(report.peak_kb / 1024)} MB")
