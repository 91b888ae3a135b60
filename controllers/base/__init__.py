"""The bases of all laws: their life cycle, and their targets and motions."""
