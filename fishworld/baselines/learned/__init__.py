"""Trained policies, loaded from run folders and run without torch."""
