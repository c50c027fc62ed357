"""Ways to press keys at the live loop."""
