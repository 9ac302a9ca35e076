"""Replays: a game is noted while it is played, then played again on its own and filmed."""
