"""Text, pictures, videos and a window. What one environment adds is in its own `drawing.py`."""
