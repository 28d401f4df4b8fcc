"""`feint run`: the loop that keeps a plan current from what the sensors see."""
