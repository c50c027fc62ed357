"""Finding the subjects of a frame or a photo. Each kind has a folder, with its own policies."""
