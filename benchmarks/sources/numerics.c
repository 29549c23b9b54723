#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double horner(const double *coefficients, int degree, double x) {
  double sum = 0;
  for (int k = degree; k >= 0; k--) sum = sum * x + coefficients[k];
  return sum;
}

double newton(double (*f)(double), double (*slope)(double), double x) {
  for (int step = 0; fabs(f(x)) > 1e-12; step++) {
    if (step == 50) {
      fputs("no convergence\n", stderr);
      exit(1);
    }
    x -= f(x) / slope(x);
  }
  return x;
}

double simpson(const double *y, int n, double h) {
  double sum = 0;
  for (int i = 0; i + 2 < n; i += 2) sum += y[i] + 4 * y[i + 1] + y[i + 2];
  return sum * h / 3;
}

void pendulum(double *state, double end, double h) {
  for (double t = 0; t < end; t += h) {
    state[1] -= h * sin(state[0]);
    state[0] += h * state[1];
  }
}

void attract(double (*restrict force)[3], const double (*at)[3], int n) {
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++) {
      double square = 0;
      for (int d = 0; d < 3; d++) square += (at[j][d] - at[i][d]) * (at[j][d] - at[i][d]);
      for (int d = 0; d < 3; d++) {
        double pull = (at[j][d] - at[i][d]) / (square * sqrt(square));
        force[i][d] += pull;
        force[j][d] -= pull;
      }
    }
}
