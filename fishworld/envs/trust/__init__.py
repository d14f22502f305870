"""Trust: foragers hear signed claims from anywhere, and nothing splashes."""
