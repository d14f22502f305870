"""The search: fish look for one cell of food, and vanish when they find it."""
