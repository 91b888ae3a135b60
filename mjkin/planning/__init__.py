"""Paths and their timing, within what an arm can do."""
