"""Several tasks on several robots, in one quadratic program a tick."""
