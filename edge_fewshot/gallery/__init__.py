"""What has been enrolled: the store, prototypes, the metric and the threshold."""
