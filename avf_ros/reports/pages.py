"""HTML pages that need no network."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined


def write_page(path: Path, template: str, **values: object) -> None:
    """Users' text in `values` stays text."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    path.write_text(templates.get_template(template).render(values), encoding="utf-8")
