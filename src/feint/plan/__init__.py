"""One plan for one site."""
