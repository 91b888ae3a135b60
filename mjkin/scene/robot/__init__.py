"""A `RobotSpec` to one model, with its flange, home pose and contact exclusions."""
