"""What is measured only of an Alice and a Bob."""
