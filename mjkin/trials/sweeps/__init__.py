"""Running one trial function over many parameter sets."""
