"""NumPy's operations, lowered so that they can be analysed.

Numba's own code for them branches on shapes and addresses, works out shapes in memory, and leaves it to the
optimiser to clear that up. Here each operation is one plain nest of loops or one routine of the table, and
its shape is arithmetic without branches. Whatever no rule takes is left to Numba.
"""
