"""What laws are composed of: the model at one state, gains, guards and the motors."""
