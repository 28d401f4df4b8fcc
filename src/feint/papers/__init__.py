"""The five papers' experiments, each with a verdict on its claims."""

# Each names a module here that has `reproduce(quick: bool, data: Path | None, seed: int) -> Reproduction`.
PAPERS = (
    "sampling",
    "rotation",
    "detector",
    "traps",
    "response",
    "intent",
)
