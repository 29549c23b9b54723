"""Control flow: dominators, the loop forest, and the blocks that no normal run reaches."""
