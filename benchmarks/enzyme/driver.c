// Usage: driver check N M PLAIN.so GRADIENT.so    prints mallocs, reallocs, peak bytes, and 1 if it is right
//        driver time N M GRADIENT.so...           prints the nanoseconds of one call of each
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SIZE = 256, ROUNDS = 1000, BATCH_NANOSECONDS = 30000 };
typedef double Function(double *x, double *y, long *ix, long n, long m);
typedef void Gradient(double *x, double *dx, double *y, double *dy, long *ix, long n, long m);

static struct { double x[SIZE], y[SIZE], dx[SIZE], dy[SIZE]; } data, start;
static long ix[2 * SIZE], n, m;
static int is_counting;
static size_t live, peak, mallocs, reallocs;

// While it is counting, a block has its size in front of it.
static void *resized(size_t *block, size_t bytes) {
  if (bytes > 1ul << 30) exit(3);
  if (block) live -= *(block -= 2);
  block = realloc(block, bytes + 16);
  live += *block = bytes;
  if (live > peak) peak = live;
  return block + 2;
}

void *counted_malloc(size_t bytes) { return is_counting ? mallocs++, resized(0, bytes) : malloc(bytes); }

void *counted_realloc(void *block, size_t bytes) {
  return is_counting ? reallocs++, resized(block, bytes) : realloc(block, bytes);
}

void counted_free(size_t *block) {
  if (block && is_counting) live -= *(block -= 2);
  free(block);
}

static void *symbol(const char *library, const char *name) { return dlsym(dlopen(library, RTLD_NOW), name); }

static double moved(Function *f, int i, double step) {
  data = start;
  data.x[i] += step;
  return f(data.x, data.y, ix, n, m);
}

static void check(Function *f, Gradient *gradient) {
  double dx[SIZE];
  int is_right = is_counting = 1;
  data = start;
  gradient(data.x, data.dx, data.y, data.dy, ix, n, m);
  memcpy(dx, data.dx, sizeof dx);
  for (int i = 0; i < SIZE; i++) {
    double slope = (moved(f, i, 1e-8) - moved(f, i, -1e-8)) / 2e-8;
    is_right &= fabs(slope - dx[i]) < 1e-4 * (1 + fabs(slope));
  }
  printf("%zu %zu %zu %d\n", mallocs, reallocs, peak, is_right);
}

static double nanoseconds(Gradient *gradient, int calls) {
  struct timespec from, to;
  data = start;
  clock_gettime(CLOCK_MONOTONIC, &from);
  for (int call = 0; call < calls; call++) gradient(data.x, data.dx, data.y, data.dy, ix, n, m);
  clock_gettime(CLOCK_MONOTONIC, &to);
  return ((to.tv_sec - from.tv_sec) * 1e9 + (to.tv_nsec - from.tv_nsec)) / calls;
}

// The libraries take turns at short batches, so that all see the same machine. Each one's best batch counts.
static void race(int count, char **libraries) {
  Gradient *gradients[count];
  double best[count];
  for (int i = 0; i < count; i++) gradients[i] = symbol(libraries[i], "grad"), best[i] = INFINITY;
  for (int round = 0; round < ROUNDS; round++)
    for (int i = 0; i < count; i++)
      best[i] = fmin(best[i], nanoseconds(gradients[i], 1 + BATCH_NANOSECONDS / best[i]));
  for (int i = 0; i < count; i++) printf("%.0f ", best[i]);
}

int main(int count, char **words) {
  n = atol(words[2]), m = atol(words[3]);
  for (int i = 0; i < SIZE; i++) {
    start.x[i] = 1 + .002 * sin(i * 1.7 + .3), start.y[i] = 1 + .01 * cos(i);
    ix[i] = i, ix[SIZE + i] = 5 * i;
  }
  if (strcmp(words[1], "check") == 0) check(symbol(words[4], "f"), symbol(words[5], "grad"));
  else race(count - 4, words + 4);
}
