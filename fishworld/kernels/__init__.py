"""Compiling, random streams and vector loops. Nothing here knows an environment."""
