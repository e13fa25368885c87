"""Reports: HTML pages that need no other file. Their templates extend `base.html`."""

import base64
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.figure import Figure

from ..figures import drawn
from ..files import printable


def render(template: Path, **values: Any) -> str:
    """Fills in a template. Whatever is put into it stays text."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["svg"] = _data_url
    return environment.get_template(template.name).render(values)


def _data_url(figure: Figure) -> str:
    """Inside an <img>, an SVG can run no script."""
    return "data:image/svg+xml;base64," + base64.b64encode(drawn(figure, "svg")).decode()
