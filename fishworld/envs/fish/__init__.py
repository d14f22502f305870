"""The machinery behind every fish environment: it compiles rules, and runs them for a batch."""
