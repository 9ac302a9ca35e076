"""Atari 2600 games, as the Arcade Learning Environment plays them."""
