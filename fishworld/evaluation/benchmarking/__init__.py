"""The benchmark: policies in scenarios and sweeps, on the same worlds, with their social gains."""
