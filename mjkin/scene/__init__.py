"""Specs and model files to one compiled MuJoCo model, and back to a file."""
