#include <math.h>

void heat(double *u, double *next, int n, int steps, double rate) {
  for (int t = 0; t < steps; t++) {
    for (int i = 1; i < n - 1; i++) next[i] = u[i] + rate * (u[i - 1] - 2 * u[i] + u[i + 1]);
    double *old = u;
    u = next;
    next = old;
  }
}

void red_black(double *u, long n, long m) {
  for (long colour = 0; colour < 2; colour++)
    for (long i = 1; i < n - 1; i++)
      for (long j = 1 + (i + colour) % 2; j < m - 1; j += 2)
        u[i * m + j] = (u[i * m + j - 1] + u[i * m + j + 1] + u[(i - 1) * m + j] + u[(i + 1) * m + j]) / 4;
}

int relax(double *u, int n, int most, double tolerance) {
  for (int sweep = 0; sweep < most; sweep++) {
    double change = 0;
    for (int i = 1; i + 1 < n; i++) {
      double mean = (u[i - 1] + u[i + 1]) / 2;
      change = fmax(change, fabs(mean - u[i]));
      u[i] = mean;
    }
    if (change < tolerance) return sweep;
  }
  return -1;
}

void coarsen(double *restrict coarse, const double *fine, long n) {
  for (long i = 0; 2 * i + 1 < n; i++) coarse[i] = (fine[2 * i] + fine[2 * i + 1]) / 2;
}
