"""Text, pictures and a window for both games."""
