"""Playout's games in other people's trainers: Gymnasium, PettingZoo, Stable-Baselines3."""
