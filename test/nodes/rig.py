import time
from contextlib import ExitStack

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces import srv
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, qos_profile_sensor_data

from avf_ros.cli.demo import DEMO_MODEL
from avf_ros.nodes.client import Client, call, wait_until
from avf_ros.nodes.interfaces import LATCHED, make
from avf_ros.nodes.processes import running_nodes


class Rig(ExitStack):
    """Starts nodes, and talks to them as a vehicle and a lifecycle manager would."""

    make = staticmethod(make)

    def __init__(self, node):
        super().__init__()
        self.node, self.namespace, self.client = node, node.get_namespace(), Client(node)
        self._statuses, self._clients = {}, {}
        node.create_subscription(
            DiagnosticArray,
            "/diagnostics",
            lambda report: self._statuses.update({s.name: s for s in report.status}),
            20,
        )

    def start(self, *names, parameter_file=None, **parameters):
        parameters = {"model": DEMO_MODEL, **parameters}
        nodes = running_nodes(names, parameters, self.namespace, None, parameter_file)
        return self.enter_context(nodes)

    def wait(self, done, timeout_s=30):
        assert wait_until(done, timeout_s), self._statuses

    def until(self, name, holds, timeout_s=30):
        """The node's first diagnostics that satisfy `holds(status, values)`."""
        deadline = time.monotonic() + timeout_s
        while not holds(*(found := self.status(name))):
            assert time.monotonic() < deadline, found
        return found

    def says(self, name, text):
        return self.until(name, lambda status, _: text in status.message)[0]

    def publisher(self, topic, example, reliable=True, latched=False):
        qos = QoSProfile(depth=100) if reliable else qos_profile_sensor_data
        publisher = self.node.create_publisher(type(example), topic, LATCHED if latched else qos)
        if latched:
            publisher.publish(example)
        self.wait(publisher.get_subscription_count)
        self.status("classifier")  # a second passes, so the subscriber has matched too
        return publisher

    def status(self, name):
        """The node's next diagnostics: its status, and the values as a dict."""
        self._statuses.pop(key := f"{self.namespace}/{name}", None)
        self.wait(lambda: key in self._statuses)
        status = self._statuses[key]
        return status, {pair.key: pair.value for pair in status.values}

    def call(self, kind, service, **fields):
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, service)
            assert self._clients[service].wait_for_service(30)
            time.sleep(0.3)  # a transition must not be asked twice, so let the node find the client
        return call(self._clients[service], **fields)

    def transition(self, name, label):
        change = Transition(label=label)
        return self.call(ChangeState, f"{name}/change_state", transition=change).success

    def set(self, name, key, value):
        values = [Parameter(key, value=value).to_parameter_msg()]
        reply = self.call(srv.SetParameters, f"{name}/set_parameters", parameters=values)
        return reply.results[0].successful

    def descriptions(self, name):
        names = self.call(srv.ListParameters, f"{name}/list_parameters").result.names
        reply = self.call(srv.DescribeParameters, f"{name}/describe_parameters", names=names)
        return {descriptor.name: descriptor.description for descriptor in reply.descriptors}
