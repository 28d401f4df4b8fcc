"""Where to sample traffic, and at which whole rate."""
