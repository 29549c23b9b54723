"""What a reverse pass needs, what to keep for it, and where that goes."""
