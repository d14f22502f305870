"""The scripted fish that the trust environment adds to foraging, and their ledgers."""
