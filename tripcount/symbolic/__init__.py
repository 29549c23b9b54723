"""The border to the outside: counts as text, as sympy expressions, as numbers and as code."""
