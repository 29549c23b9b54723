// At -O2 this is a vector loop and a loop over what is left.
void scale(float *restrict y, const float *restrict x, long n, float factor) {
  for (long i = 0; i < n; i++)
    y[i] = factor * x[i];
}
