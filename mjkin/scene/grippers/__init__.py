"""Finding a gripper's drive and pads, and measuring its stroke."""
