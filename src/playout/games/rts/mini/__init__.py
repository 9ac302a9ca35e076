"""The rules of MiniRTS: gather, build an army, destroy the other base."""
