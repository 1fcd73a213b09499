"""Real nodes in their own processes, over real DDS, each test in a namespace of its own."""

import importlib.util
import platform
import uuid

import pytest


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    has_ros = platform.machine() == "x86_64" or importlib.util.find_spec("rclpy")
    report = yield
    if isinstance(collector, pytest.Module) and not has_ros:
        reason = "the ROS 2 wheels exist only for x86-64, and no distribution is sourced"
        report.outcome, report.longrepr = "skipped", (str(collector.path), 0, reason)
    return report


@pytest.fixture
def node():
    from avf_ros.nodes.client import spinning_node

    with spinning_node("tester", f"/test_{uuid.uuid4().hex}") as node:
        yield node


@pytest.fixture
def rig(node):
    from test.nodes.rig import Rig

    with Rig(node) as rig:
        yield rig
