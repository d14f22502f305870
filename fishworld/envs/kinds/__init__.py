"""A search among two kinds of fish, which may or may not seek the same food."""
