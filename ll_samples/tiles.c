// The inner loop's last visit is shorter, and its total is still n.
void square_in_tiles(double *x, long n) {
  for (long start = 0; start < n; start += 32)
    for (long i = start; i < start + 32 && i < n; i++)
      x[i] *= x[i];
}
