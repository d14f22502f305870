"""The compiled rules of the signalling games. Equation numbers are those of arXiv 2307.11423."""
