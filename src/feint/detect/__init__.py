"""From flows to alerts."""
