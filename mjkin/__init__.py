"""Robot control with MuJoCo physics and Pinocchio dynamics on one model."""
