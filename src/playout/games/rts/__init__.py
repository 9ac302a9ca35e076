"""Real-time strategy games.

The engine knows units, orders and ticks, and nothing of any one game: `world`, `space`, `paths`,
`units`, `orders`, `effects`, `fog` and `engine`. `clock` and `game` make a game of it, and the
packages `mini`, `flag` and `tower` hold the rules of MiniRTS, Capture the Flag and Tower Defense.
"""
