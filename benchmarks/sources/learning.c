#include <math.h>

void dense(float *restrict out, const float *in, const float *weights, int inputs, int outputs) {
  for (int o = 0; o < outputs; o++) {
    float sum = 0;
    for (int i = 0; i < inputs; i++) sum += weights[o * inputs + i] * in[i];
    out[o] = tanhf(sum);
  }
}

void softmax(float *x, int n) {
  float top = x[0], sum = 0;
  for (int i = 1; i < n; i++) top = x[i] > top ? x[i] : top;
  for (int i = 0; i < n; i++) sum += x[i] = expf(x[i] - top);
  for (int i = 0; i < n; i++) x[i] /= sum;
}

void causal_scores(float *restrict scores, const float *query, const float *key, int tokens, int width) {
  for (int t = 0; t < tokens; t++) {
    for (int s = 0; s <= t; s++)
      for (int d = 0; d < width; d++) scores[t * tokens + s] += query[t * width + d] * key[s * width + d];
    softmax(scores + t * tokens, t + 1);
  }
}

int batches(double *loss, const double *errors, long n, long size) {
  if (size <= 0) return -1;
  for (long start = 0; start < n; start += size)
    for (long i = start; i < n && i < start + size; i++) {
      if (isnan(errors[i])) return -2;
      *loss += errors[i] * errors[i];
    }
  return 0;
}
