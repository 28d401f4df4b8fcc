"""The grouping of alerts into incidents."""
