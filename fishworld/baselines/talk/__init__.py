"""Talk, for the fish that take part in it: the belief that messages update, and the talkers."""
