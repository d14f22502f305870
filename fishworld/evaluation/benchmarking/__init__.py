"""The benchmark: policies in named scenarios, on the same worlds, with their social gain."""
