"""The running simulation: `Env`, `Robot`, sensors, grippers and slots."""
