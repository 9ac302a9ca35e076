"""`playout check` and `playout bench`: what a game does, and how fast."""
