"""The scripted fish. Each gets what it senses, its memory and its random stream; never the food."""
