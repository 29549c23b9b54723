"""Upper bounds on a loop's count, and the invariants that they rest on, for loops with no exact count."""
