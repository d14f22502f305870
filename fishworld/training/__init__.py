"""Training on Stable-Baselines3: recipes, self-play, checkpoints and reports."""
