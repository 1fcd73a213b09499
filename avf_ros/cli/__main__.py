"""The avf command. It turns each refusal into one line and exit status 2."""

import logging
import signal
import sys

import typer

from avf_ros.cli import (
    check,
    clusters,
    demo,
    evaluate,
    extract,
    map,
    plan,
    play,
    predict,
    replay,
    run,
    simulate,
    train,
)
from avf_ros.sensing.refusal import Refusal

app = typer.Typer(
    help="Habitat classes and utility maps from camera, hydrophone and bathymetry.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    demo.demo,
    simulate.simulate,
    extract.extract,
    train.train,
    evaluate.evaluate,
    predict.predict,
    clusters.clusters,
    map.map,
    plan.plan,
    replay.replay,
    check.check,
    run.run,
    play.play,
):
    app.command()(command)

_CURES = {
    "onnxruntime": "install the extra avf_ros[cpu] or avf_ros[gpu]",
    "distributed": "install the extra avf_ros[cluster]",
    "rclpy": "source a ROS 2 workspace (after `make setup`: source tools/activate.sh)",
    **dict.fromkeys(
        ("torch", "torchvision", "timm", "onnx", "onnx_ir", "sklearn", "pydantic"),
        "install the extra avf_ros[train]",
    ),
}


def main() -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("avf_ros").setLevel(logging.INFO)
    logging.getLogger("rasterio").setLevel(logging.ERROR)  # GDAL remarks on most BAG files
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _interrupt)
    try:
        app(prog_name="avf")
    except ModuleNotFoundError as error:
        cure = _CURES.get(str(error.name), "install the extra avf_ros[tools]")
        _refuse(f"{error.name} is not installed; {cure}")
    except (Refusal, OSError) as error:
        _refuse(str(error))


def _interrupt(*_: object) -> None:
    """Unwind once, so that no scratch folder or node is left: under launch, Ctrl-C comes twice."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    raise KeyboardInterrupt


def _refuse(message: str) -> None:
    print("avf:", " ".join(message.split()), file=sys.stderr)
    sys.exit(2)


if __name__ == "__main__":
    main()
