"""How to respond: scripted and learned players of the simulator's game, and an honest score for each."""
