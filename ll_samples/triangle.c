#include <stdlib.h>

// Solves L x = b in place, for a lower triangular L.
void forward_substitute(double *restrict x, const double *restrict l, long n) {
  for (long i = 0; i < n; i++) {
    double rest = x[i];
    for (long j = 0; j < i; j++)
      rest -= l[i * n + j] * x[j];
    if (l[i * n + i] == 0)
      abort();
    x[i] = rest / l[i * n + i];
  }
}
