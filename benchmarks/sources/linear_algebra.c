#include <math.h>
#include <stdlib.h>

double dot(const double *x, const double *y, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += x[i] * y[i];
  return sum;
}

void matvec(double *restrict y, const double *a, const double *x, int rows, int columns) {
  for (int i = 0; i < rows; i++) y[i] = dot(a + (long)i * columns, x, columns);
}

void matmul(double *restrict c, const double *a, const double *b, long n, long m, long p) {
  for (long i = 0; i < n; i++)
    for (long k = 0; k < m; k++)
      for (long j = 0; j < p; j++) c[i * p + j] += a[i * m + k] * b[k * p + j];
}

void cholesky(double *a, long n) {
  for (long i = 0; i < n; i++)
    for (long j = 0; j <= i; j++) {
      double rest = a[i * n + j];
      for (long k = 0; k < j; k++) rest -= a[i * n + k] * a[j * n + k];
      if (i == j && rest <= 0) abort();
      a[i * n + j] = i == j ? sqrt(rest) : rest / a[j * n + j];
    }
}

void back_substitute(double *x, const double *u, int n) {
  for (int i = n - 1; i >= 0; i--) {
    for (int j = i + 1; j < n; j++) x[i] -= u[i * n + j] * x[j];
    x[i] /= u[i * n + i];
  }
}
