"""Checkpointing: reversing a loop from a few snapshots, with a tape for only one of its steps."""
