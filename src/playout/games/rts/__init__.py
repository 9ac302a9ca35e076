"""Real-time strategy games.

The engine knows units, orders and ticks, and nothing of any one game: `world`, `space`, `paths`,
`orders`, `effects`, `fog` and `engine`. The package `mini` holds the rules of MiniRTS.
"""
