"""Capture the Flag."""
