"""The scripted fish that the world of unlike fish adds."""
