"""The world of unlike fish: a search among two kinds, which may or may not seek the same food."""
