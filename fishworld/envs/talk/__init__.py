"""Talk: a piece that gives the fish of any environment messages about where the food is."""
