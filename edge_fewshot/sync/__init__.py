"""Keeping several devices' stores alike, through an MQTT broker that can read none of it."""
