"""What the nodes share: the lifecycle, the inputs and the diagnostics."""

import gc
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from avf_ros.autonomy.chart import Chart
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import OPTIONAL, Decoder
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.health import Health
from avf_ros.nodes.inbox import Inbox
from avf_ros.nodes.interfaces import ros_type
from avf_ros.nodes.outputs import OUTPUTS, VIEWS
from avf_ros.nodes.parameters import (
    Kind,
    Parameters,
    declare_parameters,
    in_parameters,
    read_parameters,
)
from avf_ros.nodes.raster_process import read_depth
from avf_ros.nodes.subscriptions import MATCH_PERIOD_S, Arrival, MatchedSubscription
from avf_ros.nodes.worker import Worker
from avf_ros.sensing.memory import release_memory
from avf_ros.sensing.records import Record
from avf_ros.sensing.refusal import Refusal, blaming

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
RELEASE_PERIOD_S = 5.0  # or a burst of messages would hold its memory for the rest of the dive


class ModelNode(LifecycleNode, Generic[Kind]):
    """Configure loads and warms up the model. Activate subscribes and starts the worker."""

    graphs: Container[str] | None = None
    """The model's graphs that it runs; by default all."""
    is_busy = False
    """While true, the worker ticks without a pause."""

    def __init__(self, name: str, kind: type[Kind]) -> None:
        super().__init__(name)
        declare_parameters(self, kind)
        self.bundle: Bundle | None = None
        self.worker: Worker | None = None
        self.inbox: Inbox | None = None
        self.arrived_ns = 0
        """By the system's clock, of the message that is being taken."""
        self.health = Health()
        self.until_cleanup = ExitStack()
        self._until_deactivate = ExitStack()
        self._kind = kind
        self.has_raster = False
        self._refusal = ""
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # Simulated time may be paused or never start, and the node must still listen and report.
        self._steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0, self._report, clock=self._steady)
        self.create_timer(RELEASE_PERIOD_S, release_memory, clock=self._steady)
        self.add_on_set_parameters_callback(self._only_while_unconfigured)

    @abstractmethod
    def configure(self, bundle: Bundle, parameters: Kind) -> None:
        """Create the outputs, or raise `Refusal`."""

    @abstractmethod
    def begin(self, bundle: Bundle) -> set[str]:
        """Prepare to be active, and name the inputs to subscribe to."""

    @abstractmethod
    def take(self, record: Record) -> None:
        """On the worker: use one decoded message, or raise `Refusal`."""

    @abstractmethod
    def tick(self) -> None:
        """On the worker: after each round of messages, and at least ten times a second."""

    @abstractmethod
    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        """The problems and the values to add to the diagnostics."""

    def end(self) -> None:
        """Once the worker has stopped."""

    def awaited(self) -> Iterable[str]:
        """The inputs that cannot wait for the next tick."""
        return ("bathymetry",)

    @property
    def inputs(self) -> dict[str, MatchedSubscription]:
        return self.inbox.inputs if self.inbox else {}

    def needs(self, name: str) -> bool:
        """Whether to look for one of the inputs now."""
        return True

    def output(self, topic: str) -> Any:
        """Its publisher, until cleanup."""
        output = (OUTPUTS | VIEWS)[topic]
        publisher = self.create_publisher(ros_type(output.type_name), topic, output.qos)
        self.until_cleanup.callback(self.destroy_publisher, publisher)
        return publisher

    def view(self, topic: str) -> Any:
        """`output`, or None if the topic's package is not installed."""
        try:
            return self.output(topic)
        except Refusal:
            return None

    def listen(self, topic: str, hear: Callable[[Message], None]) -> None:
        """To another of our nodes, until cleanup. `hear` runs on the executor."""
        output = OUTPUTS[topic]
        subscription = self.create_subscription(ros_type(output.type_name), topic, hear, output.qos)
        self.until_cleanup.callback(self.destroy_subscription, subscription)

    def serve(self, name: str, answer: Callable[[Message, Message], None]) -> None:
        """Until cleanup. `answer` fills in the response, or raises `Refusal`."""

        def respond(request: Message, response: Message) -> Message:
            try:
                answer(request, response)
                response.accepted = True
            except Exception as error:  # one bad request must not end a dive
                response.message = _cause(error)
            return response

        service = self.create_service(ros_type(OUTPUTS[name].type_name), name, respond)
        self.until_cleanup.callback(self.destroy_service, service)

    @property
    def now_ns(self) -> int:
        return int(self.get_clock().now().nanoseconds)

    def forget_at_cleanup(self, *names: str) -> None:
        """Drop these attributes at cleanup, so that the model and the map are freed."""
        for name in names:
            self.until_cleanup.callback(vars(self).pop, name, None)

    def on_configure(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        try:
            parameters = read_parameters(self, self._kind)
            bundle = Bundle(
                Path(parameters.model),
                parameters.device,
                parameters.threads,
                self.graphs,
                parameters.gpu_memory_mb,
            )
            bundle.warm_up()
            self.chart = _open_chart(parameters, bundle, self.graphs is None)
            self.forget_at_cleanup("chart")
            self.has_raster = self.chart.version > 0
            release_memory()
            self.configure(bundle, parameters)
        except Exception as error:  # rclpy would swallow it
            self._refusal = _cause(error)
            self.get_logger().error(self._refusal)
            self.until_cleanup.close()
            return FAILURE
        self.bundle, self._refusal = bundle, ""
        self.get_logger().info(f"model {bundle.hash} on {bundle.device}")
        if bundle.manifest.note:
            self.get_logger().warning(bundle.manifest.note)
        return SUCCESS

    def on_activate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        assert self.bundle
        self.inbox, self.health = Inbox(self, self.begin(self.bundle)), Health()
        self._decoder = Decoder(self.chart.conventions)
        self._until_deactivate.callback(self.inbox.close)
        self._until_deactivate.callback(self.end)
        self.worker = Worker(self.inbox, self)
        self._until_deactivate.callback(self.worker.stop)
        timer = self.create_timer(MATCH_PERIOD_S, self._match, clock=self._steady)
        self._until_deactivate.callback(self.destroy_timer, timer)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._until_deactivate.close()
        self.worker = self.inbox = None
        return SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self.until_cleanup.close()
        self.bundle = None
        gc.collect()  # or the next model would be loaded beside this one
        release_memory()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _only_while_unconfigured(self, _: list[Any]) -> SetParametersResult:
        if self.bundle:
            return SetParametersResult(reason="parameters are read at configure; clean up first")
        return SetParametersResult(successful=True)

    def _match(self) -> None:
        for name, subscription in self.inputs.items():
            if self.needs(name):
                subscription.match()

    def hear(self, arrival: Arrival) -> None:
        self.arrived_ns, name, kind, message = arrival
        version, at_ns = self.chart.version, self.arrived_ns
        if self.get_parameter("use_sim_time").value:
            at_ns = self.now_ns
        for record in self._decoder.decode(name, kind, message, at_ns):
            self.take(record)
        if kind == GRID_MAP or self.chart.version != version:
            self.health.forget_drop("bathymetry")
        while self.chart.dropped:
            self.count_drop("bathymetry", self.chart.dropped.popleft())

    def count_drop(self, name: str, error: Exception) -> None:
        if line := self.health.drop(name, error):
            self.get_logger().warning(line)

    def _misses(self, name: str) -> bool:
        """Whether it matters that an input does not arrive."""
        if name in OPTIONAL:
            return False
        if name == "bathymetry":
            return not self.chart.version or self.inputs[name].offer.type_name == POINT_CLOUD
        placed_by_tf = self.chart.navigation.latest_ns and not self.chart.navigation.has_pose
        return self.needs(name) and not (name == "pose" and placed_by_tf)

    def _report(self) -> None:
        problems = {"state": self._refusal or "not active"}
        values: dict[str, object] = {}
        if self.bundle:
            values = {"model": self.bundle.hash, "device": self.bundle.device}
        if self.bundle and self.inbox:
            problems, more = self.describe()
            values.update(more)
            problems.update(device=self.bundle.failure, clocks=self._decoder.clocks.problem)
            for name, source in self.inputs.items():
                if (trouble := source.trouble) and self._misses(name):
                    problems[name] = f"{source.offer.topic}: {trouble}"
                values[f"{name} rate (Hz)"] = f"{self.health.rate(name, source.received):.1f}"
                values[f"{name} received"] = source.received
                values[f"{name} lost"] = source.offer.lost
                values[f"{name} skipped"] = self.inbox.skipped(name)
                values[f"{name} dropped"] = self.health.dropped[name]
        status = self.health.status(self.get_fully_qualified_name(), problems, values)
        if self._refusal:
            status.level = DiagnosticStatus.ERROR
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def _cause(error: Exception) -> str:
    return in_parameters(str(error)) if isinstance(error, Refusal) else repr(error)


def _open_chart(parameters: Parameters, bundle: Bundle, has_patches: bool) -> Chart:
    spec, depth = bundle.manifest.bathymetry, None
    if parameters.bathymetry and spec:
        depth = read_depth(Path(parameters.bathymetry), parameters)
    with blaming(parameters.bathymetry) if depth else nullcontext():
        return Chart(spec, parameters, parameters, depth, has_patches=has_patches)
