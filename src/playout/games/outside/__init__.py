"""Games written in ordinary Python: Gymnasium, PettingZoo and `playout.Simulator`."""
