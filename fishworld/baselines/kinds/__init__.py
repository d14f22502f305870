"""The scripted fish that the environment with two kinds of fish adds to the search."""
