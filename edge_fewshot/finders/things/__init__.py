"""Finding things: what the network has not seen in the usual scene."""
