"""The classifier, the mapper and the planner, on a vehicle's own topics."""

from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, TimerAction
from launch.events.process import ProcessExited
from launch_ros.actions import Node

from avf_ros.sensing.conventions import Conventions

REFUSED = 2
TOPICS = ("image", "audio", "audio_info", "bathymetry", "pose", "/tf", "/tf_static")

# An argument that is left empty does not override params_file.
PARAMETERS = {
    "bathymetry": "A raster file to use instead of the bathymetry topic",
    **{each.name: each.metadata["help"] for each in fields(Conventions)},
    "state_dir": "Where a restart resumes from: by default ~/.ros/avf_ros, or none",
    "query_image": "A photo file: the first query",
    "query_sound": "A sound file: the first query",
    "query_class": "A class name: the first query",
}


def nodes(context: LaunchContext) -> list[Action]:
    given = dict(context.launch_configurations)
    for name in given.keys() - (ours := [each.name for each in ARGUMENTS]):
        # Launch takes any name. One that is not nearly ours may be an including file's.
        for nearest in get_close_matches(name, ours, 1, 0.85):
            raise ValueError(f"there is no launch argument {name}; the nearest is {nearest}")
    # A restart comes outside any PushRosNamespace that this file was included under.
    namespace = str(Path(given.get("ros_namespace") or "/", given["namespace"]))
    parameters = {name: given[name] for name in ("model", "device", *PARAMETERS) if given[name]}
    if given["image_bits"]:
        parameters["image_bits"] = int(given["image_bits"])
    parameters.update(
        {name: given[name] == "true" for name in ("autostart", "explore") if given[name]}
    )
    names = ["classifier", "mapper", "planner"][: 3 if given["planner"] == "true" else 2]

    def node(name: str, is_first: bool = True) -> Action:
        def again(event: ProcessExited, context: LaunchContext) -> list[Action]:
            """As respawn does, except for a node that refuses its first start."""
            if context.is_shutdown or (is_first and event.returncode == REFUSED):
                return []
            return [TimerAction(period=1.0, actions=[node(name, False)])]

        return Node(
            package="avf_ros",
            executable=name,
            name=name,
            namespace=namespace,
            parameters=[*filter(None, [given["params_file"]]), parameters],
            remappings=[(topic, given[f"{topic.lstrip('/')}_topic"]) for topic in TOPICS],
            ros_arguments=["--enclave", given["enclave"]] if given["enclave"] else None,
            output="screen",
            on_exit=again,
        )

    return [node(name) for name in (names if given["mapper"] == "true" else ["classifier"])]


def argument(name: str, default: str, description: str, *choices: str) -> DeclareLaunchArgument:
    return DeclareLaunchArgument(
        name, default_value=default, description=description, choices=list(choices) or None
    )


ARGUMENTS = [
    DeclareLaunchArgument("model", description="The folder of the model bundle"),
    argument("device", "", "Where the model runs", "", "auto", "tensorrt", "cuda", "cpu"),
    *(argument(name, "", description) for name, description in PARAMETERS.items()),
    *(argument(f"{t.lstrip('/')}_topic", t, f"The topic to use for {t}") for t in TOPICS),
    argument("namespace", "", "The namespace of the nodes and their topics"),
    argument("enclave", "", "The SROS2 enclave of the nodes"),
    argument("params_file", "", "A ROS parameter file"),
    argument("autostart", "", "false waits for a lifecycle manager", "", "true", "false"),
    argument("mapper", "true", "false for a model with no bathymetry", "true", "false"),
    argument("planner", "true", "false if you have your own", "true", "false"),
    argument("explore", "", "true makes it the first query", "", "true", "false"),
]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription([*ARGUMENTS, OpaqueFunction(function=nodes)])
