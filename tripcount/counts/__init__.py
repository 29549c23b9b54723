"""This package turns the counts of single loop visits into totals for one call of a function."""
