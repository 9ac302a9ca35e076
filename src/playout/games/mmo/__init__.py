"""A survival world of many agents, after Neural MMO."""
