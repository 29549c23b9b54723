"""This package edits the user's IR so that stock Enzyme can size its caches before each loop.

`driver` sets the order: `inlining` and `aborts` first, then `planning` chooses a limit for each loop,
`limits` computes it, and `loops` makes it the loop's test. `enzyme` has what is assumed of Enzyme. All edits
are made to the text (`statements`, `text`, `edges`, `ssa_update`), so the LLVM that wrote it still reads it.
"""
