"""Whatever users pass as a policy, turned into one that keeps the same promise."""
