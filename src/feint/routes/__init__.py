"""The route game: an intruder on the shortest path, and controls that add weight to nodes."""
