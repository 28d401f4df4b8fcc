"""What tests of every room share."""

import contextlib
import io
import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import pytest

from feint.cli.main import main

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FEINT_DATA", ROOT.parent / "shared" / "data"))


def need_data(relative):
    """A path in the public data, which is not ours to ship."""
    if not (DATA / relative).exists():
        pytest.skip(f"the public data set {relative} is absent; FEINT_DATA names its folder")
    return DATA / relative


def need_program(name):
    """The path of a real program that `.ci/tools` installs. CI must have it; elsewhere the test skips."""
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; run .ci/tools")
    return path


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


def feint(*arguments):
    """Runs the command line in this process. A traceback fails the test."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch.object(sys, "argv", ["feint", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as stop,
    ):
        main()
    return Result(stop.value.code or 0, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
