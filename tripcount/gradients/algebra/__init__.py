"""The reverse of the BLAS and other routines of linear algebra, compiled from the formulas in their table."""
