"""The figures of both papers, with one module for each. `reproduce.reproduce` runs them."""
