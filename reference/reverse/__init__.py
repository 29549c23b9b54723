"""A forward pass that writes a plan's tape, and a reverse sweep that gets the gradient from it."""
