"""Offscreen rendering of a model's states."""
