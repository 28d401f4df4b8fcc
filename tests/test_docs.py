"""The manual names only what exists, and its Python example runs."""

import importlib
import re

import pytest
import typer

from feint.cli.main import app
from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


@each_page
def test_commands_and_their_options_exist(page):
    for line in re.findall(r"^(?:\$ | {4})?feint ([a-z].*)", page.read_text(), re.MULTILINE):
        words, command = line.partition(" #")[0].split(), typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known | {"--help"}, line


@each_page
def test_python_names_exist(page):
    for name in set(re.findall(r"`(feint(?:\.[a-z_]+)+)[`(]", page.read_text())) - {"feint.service"}:
        home, _, last = name.rpartition(".")
        assert hasattr(importlib.import_module(home), last) or importlib.util.find_spec(name), name


def test_the_python_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    names = {}
    exec(example, names)
    assert names["made"].sampling == {"core": 2000}
