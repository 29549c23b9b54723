// The loop moves into a function of its own, which runs one thread's part of the range.
void add_one(double *x, int n) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < n; i++)
    x[i] += 1;
}
