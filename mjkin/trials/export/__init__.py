"""Trial files as a data set for training policies."""
