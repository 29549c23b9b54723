#include <assert.h>

void filter(float *restrict out, const float *in, int n, const float *taps, int width) {
  assert(width > 0);
  for (int i = 0; i + width <= n; i++) {
    float sum = 0;
    for (int k = 0; k < width; k++) sum += taps[k] * in[i + k];
    out[i] = sum;
  }
}

void autocorrelate(double *restrict out, const double *x, long n, long lags) {
  for (long lag = 0; lag < lags; lag++)
    for (long i = lag; i < n; i++) out[lag] += x[i] * x[i - lag];
}

void butterflies(double *x, long n) {
  for (long half = 1; half < n; half *= 2)
    for (long start = 0; start < n; start += 2 * half)
      for (long i = start; i < start + half; i++) {
        double a = x[i], b = x[i + half];
        x[i] = a + b;
        x[i + half] = a - b;
      }
}

void decimate(short *restrict out, const short *in, unsigned n, unsigned factor) {
  for (unsigned i = 0; i < n; i += factor) *out++ = in[i];
}
