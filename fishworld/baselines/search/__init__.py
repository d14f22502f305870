"""The scripted fish of the search worlds, with and without talk. `scripted` names them."""
