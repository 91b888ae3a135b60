"""The geometry of picking and placing: where to grip an object, and the ways in and out."""
