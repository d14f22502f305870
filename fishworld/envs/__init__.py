"""Thin adapters that present the compiled games to Gymnasium and PettingZoo."""
