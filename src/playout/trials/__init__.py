"""`playout gpu`: every check and benchmark that needs a GPU."""
