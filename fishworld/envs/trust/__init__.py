"""The world of trust: foragers hear signed claims from anywhere, and nothing splashes."""
