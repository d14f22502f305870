"""Foraging: fish share a patch of food that runs out, and may wait for others to find it."""
