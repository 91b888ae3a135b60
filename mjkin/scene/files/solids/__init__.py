"""Meshes as solid objects: their inertia, and convex pieces that collide as they look."""
