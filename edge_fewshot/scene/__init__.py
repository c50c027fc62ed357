"""Finding subjects in frames, following them, and reporting their visits."""
