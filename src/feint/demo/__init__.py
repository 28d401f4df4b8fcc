"""Examples that ship in the package."""
