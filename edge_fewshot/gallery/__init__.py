"""The maths of naming: prototypes, the metric, the threshold and the verdict."""
