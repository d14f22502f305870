"""The scripted fish of the foraging worlds, with and without talk."""
