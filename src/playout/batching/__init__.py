"""Hand games to your code as batches, and your replies back to the games."""
