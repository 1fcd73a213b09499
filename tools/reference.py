"""Prints docs/reference.md from the code. `make docs` writes it, and a test keeps it current."""

from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from pydantic import BaseModel
from typer.main import get_command

from avf_ros.cli.__main__ import app
from avf_ros.cli.options import PANELS
from avf_ros.messages.inputs import INPUTS
from avf_ros.nodes.interfaces import LATCHED, topic_name
from avf_ros.nodes.outputs import OUTPUTS, VIEWS, Output
from avf_ros.nodes.parameters import NODES
from avf_ros.training.settings import Settings

Row = Iterable[object]


def table(heading: str, columns: str, rows: Iterable[Row], text: str = "") -> str:
    lines = [columns.split(", "), ["---"] * len(columns.split(", ")), *rows]
    body = "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
    return "\n\n".join(filter(None, (heading, text, body)))


def code(value: object) -> str:
    text = str(value).lower() if isinstance(value, bool) else value
    return "" if value in ("", None) else f"`{text}`"


def linked(type_name: str) -> str:
    package, kind, name = type_name.split("/")
    shown = f"`{package}/{name}`"
    return f"[{shown}](../{kind}/{name}.{kind})" if package == "avf_ros" else shown


def outputs(topics: dict[str, Output]) -> Iterator[Row]:
    for name, (node, type_name, qos, meaning) in topics.items():
        kind = "Service. " if qos is None else "Latched. " * (qos is LATCHED)
        yield code(name), node, linked(type_name), kind + meaning


def parameters() -> Iterator[Row]:
    every = {each.name: each for kind in NODES.values() for each in fields(kind)}
    for name, each in every.items():
        defaults = {
            node: getattr(kind, name) for node, kind in NODES.items() if hasattr(kind, name)
        }
        usual = next(iter(defaults.values()))
        others = "".join(f"; {node} {code(v)}" for node, v in defaults.items() if v != usual)
        nodes = "all" if len(defaults) == len(NODES) else ", ".join(defaults)
        yield code(name), nodes, code(usual) + others, each.metadata["help"]


def option(parameter: Any) -> Row:
    is_argument = parameter.param_type_name == "argument"
    name = parameter.name.upper() if is_argument else parameter.opts[0]
    default = "required" if parameter.required else code(parameter.default or None)
    return code(name), default, parameter.help.removesuffix(".")


def commands() -> Iterator[str]:
    shared: dict[str, dict[str, Any]] = {panel: {} for panel in PANELS.values()}
    for name, command in get_command(app).commands.items():
        panels = dict.fromkeys(filter(None, (each.rich_help_panel for each in command.params)))
        for each in command.params:
            shared.get(each.rich_help_panel, {})[each.name] = each
        own = [option(each) for each in command.params if not each.rich_help_panel]
        links = (f"[{p.lower()}](#{p.lower().replace(',', '').replace(' ', '-')})" for p in panels)
        also = f" Also: {'; '.join(links)}." * bool(panels)
        yield table(f"### avf {name}", "Argument, Default, Meaning", own, command.help + also)
    for panel, options in shared.items():
        yield table(f"### {panel}", "Option, Default, Meaning", map(option, options.values()))


def settings(section: BaseModel, prefix: str = "") -> Iterator[Row]:
    for name, each in type(section).model_fields.items():
        if isinstance(value := getattr(section, name), BaseModel):
            yield from settings(value, f"{name}.")
        else:
            yield code(prefix + name), code(value), each.description


def page() -> str:
    inputs = (
        (code(topic_name(name)), ", ".join(map(linked, types))) for name, types in INPUTS.items()
    )
    parts = [
        "# Reference\n\n`make docs` writes this page from the code.",
        table(
            "## Input topics", "Name, Types", inputs, "[Input topics](topics.md) has the details."
        ),
        table("## Outputs and services", "Name, Node, Type, Meaning", outputs(OUTPUTS)),
        table("## Live view", "Name, Node, Type, Meaning", outputs(VIEWS)),
        table("## Parameters", "Name, Nodes, Default, Meaning", parameters()),
        "## Commands",
        *commands(),
        table("## Training settings", "Setting, Default, Meaning", settings(Settings())),
    ]
    return "\n\n".join(parts)


if __name__ == "__main__":
    print(page())
