// An unsigned counter may wrap round, so the count comes with the condition that it does not.
void clear_every(float *x, unsigned n, unsigned step) {
  for (unsigned i = 0; i < n; i += step)
    x[i] = 0;
}
