"""What instructions read and write, and which writes can reach which loads."""
