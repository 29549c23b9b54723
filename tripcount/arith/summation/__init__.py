"""Sums of terms over a range of an index: in closed form where there is one, and upper bounds."""

from tripcount.arith.summation.bounds import bound_sum, greatest
from tripcount.arith.summation.exact import sum_below, sum_polynomial

__all__ = ["bound_sum", "greatest", "sum_below", "sum_polynomial"]
