"""What intruders want, learned from what they did."""
