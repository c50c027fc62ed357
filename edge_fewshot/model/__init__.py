"""Models: their cards, building one for this CPU, and turning a picture into a vector."""
