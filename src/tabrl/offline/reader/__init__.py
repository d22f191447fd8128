"""Read a log: encode its rows, order them, and find where and how each episode ends."""
