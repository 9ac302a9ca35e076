"""Atari games, each on a thread of ale-py's own."""
