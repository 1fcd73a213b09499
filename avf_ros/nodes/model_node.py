"""What the nodes share: the lifecycle, the inputs and the diagnostics."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import QoSProfile

from avf_ros.autonomy.chart import Chart
from avf_ros.messages.clouds import POINT_CLOUD
from avf_ros.messages.grids import GRID_MAP
from avf_ros.messages.headers import Message
from avf_ros.messages.inputs import OPTIONAL, Decoder
from avf_ros.models.bundle import Bundle
from avf_ros.nodes.health import Health
from avf_ros.nodes.interfaces import ros_type
from avf_ros.nodes.parameters import (
    Kind,
    Parameters,
    declare_parameters,
    in_parameters,
    read_parameters,
)
from avf_ros.nodes.subscriptions import MATCH_PERIOD_S, MatchedSubscription
from avf_ros.nodes.worker import Worker
from avf_ros.sensing.records import Record
from avf_ros.sensing.refusal import Refusal, blaming

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class ModelNode(LifecycleNode, Generic[Kind]):
    """Configure loads and warms up the model. Activate subscribes and starts the worker."""

    runs_graphs = True

    def __init__(self, name: str, kind: type[Kind]) -> None:
        super().__init__(name)
        declare_parameters(self, kind)
        self.bundle: Bundle | None = None
        self.worker: Worker | None = None
        self.inputs: dict[str, MatchedSubscription] = {}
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
        """On the worker: after each message, and ten times a second."""

    @abstractmethod
    def describe(self) -> tuple[dict[str, str], dict[str, object]]:
        """The problems and the values to add to the diagnostics. `frames` is an error."""

    def needs(self, name: str) -> bool:
        """Whether to look for one of the inputs now."""
        return True

    def output(self, type_name: str, topic: str, qos: QoSProfile) -> Callable[[Message], None]:
        """The function that publishes on a topic, which lasts until cleanup."""
        publisher = self.create_publisher(ros_type(type_name), topic, qos)
        self.until_cleanup.callback(self.destroy_publisher, publisher)
        return publisher.publish

    def listen(
        self, type_name: str, topic: str, qos: QoSProfile, hear: Callable[[Message], None]
    ) -> None:
        """To another of our nodes, until cleanup. `hear` runs on the executor."""
        subscription = self.create_subscription(ros_type(type_name), topic, hear, qos)
        self.until_cleanup.callback(self.destroy_subscription, subscription)

    def serve(self, type_name: str, name: str, answer: Callable[[Message, Message], None]) -> None:
        """Until cleanup. `answer` fills in the response, or raises `Refusal`."""

        def respond(request: Message, response: Message) -> Message:
            try:
                answer(request, response)
                response.accepted = True
            except Exception as error:  # one bad request must not end a dive
                response.message = _cause(error)
            return response

        service = self.create_service(ros_type(type_name), name, respond)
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
                None if self.runs_graphs else (),
            )
            bundle.warm_up()
            self.chart = _open_chart(parameters, bundle)
            self.forget_at_cleanup("chart")
            self.has_raster = self.chart.version > 0
            self.configure(bundle, parameters)
        except Exception as error:  # rclpy would swallow it
            self._refusal = _cause(error)
            self.get_logger().error(self._refusal)
            self.until_cleanup.close()
            return FAILURE
        self.bundle, self.health, self._refusal = bundle, Health(), ""
        self.get_logger().info(f"model {bundle.hash} on {bundle.device}")
        if bundle.manifest.note:
            self.get_logger().warning(bundle.manifest.note)
        return SUCCESS

    def on_activate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        assert self.bundle
        names = self.begin(self.bundle)
        self.worker = Worker(self.tick, self._count_drop)
        self._until_deactivate.callback(self.worker.stop)
        post = partial(self._post, self.worker, Decoder(self.chart.conventions))
        self.inputs = {name: MatchedSubscription(self, name, post) for name in sorted(names)}
        for subscription in self.inputs.values():
            self._until_deactivate.callback(subscription.close)
        timer = self.create_timer(MATCH_PERIOD_S, self._match, clock=self._steady)
        self._until_deactivate.callback(self.destroy_timer, timer)
        return SUCCESS

    def on_deactivate(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self._until_deactivate.close()
        self.worker, self.inputs = None, {}
        return SUCCESS

    def on_cleanup(self, state: LifecycleState | None) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        self.until_cleanup.close()
        self.bundle = None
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

    def _post(
        self, worker: Worker, decoder: Decoder, name: str, kind: str, message: Message, at_ns: int
    ) -> None:
        def job() -> None:
            version = self.chart.version
            for record in decoder.decode(name, kind, message, at_ns):
                self.take(record)
            if kind == GRID_MAP or self.chart.version != version:
                self.health.forget_drop("bathymetry")
            while self.chart.dropped:
                self._count_drop("bathymetry", self.chart.dropped.popleft())

        self.health.received[name] += 1
        worker.post(name, job, newest_wins=name == "image" or kind == GRID_MAP)

    def _count_drop(self, name: str, error: Exception) -> None:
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
        if self.worker:
            problems, more = self.describe()
            values.update(more)
            for name, subscription in self.inputs.items():
                if (trouble := subscription.trouble) and self._misses(name):
                    problems[name] = f"{subscription.offer.topic}: {trouble}"
                values[f"{name} received"] = self.health.received[name]
                values[f"{name} lost"] = subscription.offer.lost
                values[f"{name} skipped"] = self.worker.skipped[name]
                values[f"{name} dropped"] = self.health.dropped[name]
        status = self.health.status(self.get_fully_qualified_name(), problems, values)
        if self._refusal or "frames" in problems:
            status.level = DiagnosticStatus.ERROR
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def _cause(error: Exception) -> str:
    return in_parameters(str(error)) if isinstance(error, Refusal) else repr(error)


def _open_chart(parameters: Parameters, bundle: Bundle) -> Chart:
    spec = bundle.manifest.bathymetry
    if not (parameters.bathymetry and spec):
        return Chart(spec, parameters, parameters)
    from avf_ros.files.rasters import read_bathymetry  # only this needs rasterio on a vehicle

    depth = read_bathymetry(Path(parameters.bathymetry), parameters).depth
    with blaming(parameters.bathymetry):
        return Chart(spec, parameters, parameters, depth)
