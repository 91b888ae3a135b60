"""The curves of a trial, as one figure."""
