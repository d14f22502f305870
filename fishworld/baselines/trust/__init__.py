"""The scripted fish that the world of trust adds."""
