"""Advance many games: send actions to some, receive what is ready."""
