"""A card and a weight-free graph for each backbone."""
