"""Thin adapters that present the batched environments to Gymnasium and PettingZoo."""
