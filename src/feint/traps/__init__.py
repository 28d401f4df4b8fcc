"""Where to trap information flows on a host."""
