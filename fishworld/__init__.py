"""Reinforcement-learning environments for research on social information."""

__version__ = "0.1.0"
