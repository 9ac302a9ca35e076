"""Recipes for Atari games."""

from typing import Any

RECIPES: list[tuple[dict[str, str], dict[str, Any]]] = []
