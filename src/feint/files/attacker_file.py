"""The file that `feint profile` writes, and that `--attacker` names."""

from pathlib import Path

from feint.files.records import read_record
from feint.files.sources import PathLike
from feint.model.attacker import Attacker


def read_attacker(path: PathLike) -> Attacker:
    return read_record(Path(path).expanduser(), Attacker)
