"""Writing and reading trial files."""
