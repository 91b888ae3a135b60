"""What surrounds the robots: objects, floor, sky, lights and cameras."""
