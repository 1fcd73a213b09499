"""Real nodes in their own processes, over real DDS, each test in a namespace of its own."""

import importlib.util
import platform
import uuid

import pytest


@pytest.fixture
def node():
    if platform.machine() != "x86_64" and not importlib.util.find_spec("rclpy"):
        pytest.skip("the ROS 2 wheels exist only for x86-64, and no distribution is sourced")
    from avf_ros.nodes.client import spinning_node

    with spinning_node("tester", f"/test_{uuid.uuid4().hex}") as node:
        yield node


@pytest.fixture
def rig(node):
    from test.nodes.rig import Rig

    with Rig(node) as rig:
        yield rig
