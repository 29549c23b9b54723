#include <math.h>

// Returns 0 on success. With --success 0 the early return is abnormal, and the count is exact.
int take_logs(double *x, int n) {
  for (int i = 0; i < n; i++) {
    if (x[i] <= 0)
      return -1;
    x[i] = log(x[i]);
  }
  return 0;
}
