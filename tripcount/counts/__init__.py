"""From exit tests to counts, and from counts to totals."""
