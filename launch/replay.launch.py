"""The vehicle's nodes, fed from a bag. They stay up afterwards, with their latched grids."""

from pathlib import Path
from tempfile import TemporaryDirectory

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
)
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.substitutions import ExecutableInPackage

# A replay must not start from what an earlier one learned.
STATE = TemporaryDirectory(prefix="avf_ros_")


def player(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    pace = ["--lockstep"] if given["lockstep"] == "true" else ["--rate", given["rate"]]
    topics = [f"--topic={pair}" for pair in given["bag_topics"].split()]
    namespace = Path(given.get("ros_namespace") or "/", given["namespace"])
    command = [
        "play",
        given["bag"],
        *pace,
        *topics,
        "--start",
        given["start"],
        f"--namespace={namespace}",
    ]
    program = ExecutableInPackage("avf", "avf_ros")
    return [ExecuteProcess(cmd=[program, *command], name="player", output="screen")]


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            DeclareLaunchArgument("model", description="The folder of the model bundle"),
            DeclareLaunchArgument("bag", description="A ROS 2 bag's folder, or a ROS 1 .bag"),
            DeclareLaunchArgument(
                "rate", default_value="1", description="Times the recorded speed"
            ),
            DeclareLaunchArgument("start", default_value="0", description="Seconds into the bag"),
            DeclareLaunchArgument(
                "state_dir",
                default_value=STATE.name,
                description="Where a restart resumes from; by default it lasts for this launch",
            ),
            DeclareLaunchArgument(
                "lockstep",
                default_value="false",
                choices=["true", "false"],
                description="Send each frame once the last is answered: none is skipped",
            ),
            DeclareLaunchArgument(
                "bag_topics",
                default_value="",
                description="Where the bag has several of a type, as in 'image=/down pose=/nav'",
            ),
            IncludeLaunchDescription(
                AnyLaunchDescriptionSource(str(Path(__file__).with_name("vehicle.launch.py"))),
                launch_arguments=[("model", LaunchConfiguration("model"))],
            ),
            OpaqueFunction(function=player),
        ]
    )
