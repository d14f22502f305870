"""The scripted fish of foraging, with and without talk."""
