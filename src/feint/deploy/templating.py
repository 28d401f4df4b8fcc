"""The fixed files that exports hold, in `templates/`."""

import functools
import re
from importlib.resources import files


def fill(template: str, /, **values: object) -> str:
    """The template with each `{{name}}` replaced. The caller quotes values for the file's language."""
    return re.sub(r"\{\{(\w+)\}\}", lambda found: str(values[found[1]]), _read(template))


@functools.cache
def _read(template: str) -> str:
    return (files("feint.deploy") / "templates" / template).read_text(encoding="utf-8")
