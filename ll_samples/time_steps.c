#include <math.h>

// Each step overwrites u, so a reverse pass needs a tape, or checkpoints if that is too large.
void diffuse(double *u, long n, long steps) {
  for (long t = 0; t < steps; t++)
    for (long i = 1; i < n; i++)
      u[i] += 0.1 * sin(u[i - 1] - u[i]);
}
