"""Runs the papers' experiments, and gathers their claims for a script or on one page."""

import importlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct, structs

from feint.errors import InputError, did_you_mean
from feint.files.output import write_files
from feint.files.records import to_json
from feint.files.sources import PathLike
from feint.papers import PAPERS
from feint.papers.claims import Claim, Reproduction, cell_text
from feint.parallel import Cluster, map_in_order
from feint.report.page import render
from feint.text import listing


class Reproductions(Struct, frozen=True):
    claims: list[Claim]  # Of every paper that ran.
    papers: dict[str, Reproduction]
    skipped: dict[str, str]  # Under `all`: each paper that lacked its data or its extra, and the cause.
    quick: bool
    seed: int


def reproduce(
    name: str,
    *,
    quick: bool = False,
    data: PathLike | None = None,
    seed: int = 0,
    output: PathLike | None = None,
    cluster: Cluster = None,
    progress: Callable[[str], None] = lambda line: None,
) -> Reproductions:
    """Run one paper's experiments, or `all`, and say which of its claims hold.

    `data` is the folder of the public data; without it, the environment's `FEINT_DATA`.
    The folder `output` gets `claims.json` and `report.html`. With `cluster`, each paper is a task.
    """
    name, known = name.strip().lower(), [*PAPERS, "all"]
    if name not in known:
        hint = did_you_mean(name, known) or f"; there are {listing(known, len(known))}"
        raise InputError(f'no paper is called "{name}"{hint}')
    folder = _data_folder(data)
    papers: dict[str, Reproduction] = {}
    skipped = {}
    names = PAPERS if name == "all" else (name,)

    def announced() -> Iterator[str]:
        for paper in names:
            progress(f"Reproducing the {paper} paper")
            yield paper

    outcomes = map_in_order(partial(_outcome, quick, folder, seed), announced(), cluster)
    for paper, outcome in zip(names, outcomes, strict=True):
        if isinstance(outcome, Reproduction):
            papers[paper] = outcome
        elif name == "all":
            skipped[paper] = str(outcome)
        else:
            raise outcome
    claims = [claim for paper in papers.values() for claim in paper.claims]
    plain = {key: structs.replace(paper, charts=()) for key, paper in papers.items()}
    result = Reproductions(claims, plain, skipped, quick, seed)
    if output is not None:
        page = render("papers.html", result=result, papers=papers, cell_text=cell_text)
        write_files({Path(output, "claims.json"): to_json(result), Path(output, "report.html"): page})
    return result


def _outcome(quick: bool, data: Path | None, seed: int, paper: str) -> Reproduction | InputError:
    try:
        return importlib.import_module(f"feint.papers.{paper}").reproduce(quick, data, seed)
    except InputError as error:
        return error


def _data_folder(given: PathLike | None) -> Path | None:
    named = given or os.environ.get("FEINT_DATA")
    if not named:
        return None
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise InputError(f'"{named}" is not a folder', "--data" if given else "FEINT_DATA")
    return folder.absolute()
