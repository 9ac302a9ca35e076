"""Monte Carlo tree search over any compiled game.

`tree` and `selection` know nothing of games. `simulation` plays a game's rules down a tree,
`forest` runs that for many trees at once, and `player` takes a seat with it. `latent` puts
a learned model in the place of the game.
"""
