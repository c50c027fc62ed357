"""Ways to tell other systems what the camera sees."""
