"""What to deploy."""

from msgspec import Struct, field

from feint.model.schedule import Schedule
from feint.model.site import Site


class Deployment(Struct, frozen=True):
    """The part of `plan.json` that `assess`, `export` and `apply` read. It may be written by hand."""

    sampling: dict[str, int] = field(default_factory=dict)  # Node id: the N of 1 in N.
    decoys: dict[str, int] = field(default_factory=dict)  # Segment: how many.
    rotation: Schedule | None = None
    site: Site | None = None  # The sampling nodes; with decoys, the whole site.
