"""The scripted fish of the search. `scripted` gives them their names."""
