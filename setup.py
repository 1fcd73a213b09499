"""The pip route. Metadata is in pyproject.toml; colcon uses CMakeLists.txt."""

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["avf_ros", "avf_ros.*"]),
    package_data={
        "avf_ros": ["demo_model/*"],
        "avf_ros.files": ["definitions/*/msg/*.msg"],
        "avf_ros.nodes": ["*.xml"],
        "avf_ros.reports": ["*.html"],
    },
    include_package_data=False,
)
