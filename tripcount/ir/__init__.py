"""This package reads LLVM IR into a model of plain Python objects, and writes such a model back as text.

Start with `model` for the objects, `reader.read` and `writer.write` for the two directions, and `builder`
for new functions.
"""
