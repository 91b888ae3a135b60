"""Parses XML, and keeps track of the file and line that each element came from."""
