#include <stdlib.h>

// The sum of the first n items of x, which has room for `size`.
double checked_sum(const double *x, int n, int size) {
  double sum = 0;
  for (int i = 0; i < n; i++) {
    if (i >= size)
      exit(1);
    sum += x[i] * x[i];
  }
  return sum;
}
