"""Where decoys stand, and what they look like."""
