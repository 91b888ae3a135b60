"""Encoding pictures, and recording an `Env` to a file."""
