// The source of shapes_O0.ll and shapes_O1.ll:
//   clang -ON -fno-discard-value-names -fno-unroll-loops -S -emit-llvm shapes.c
typedef unsigned char u8;
void work(void);
int next(void);

// Counters that are not linear
void doubling(unsigned n) { for (unsigned i = 1; i < n; i <<= 1) work(); }
void signed_digits(int n) { do { work(); n /= 10; } while (n != 0); }
void shifted_out(unsigned x) { for (; x; x <<= 1) work(); }
void halve_upward(int n) { while (n > 1) { n = (n + 1) / 2; work(); } }
void triangular(int n) { for (int i = 1, s = 0; s < n; s += i++) work(); }
void trial_division(int n) { for (int i = 1; i <= n / i; i++) work(); }
void cube(long n) { for (long i = 0; i * i * i < n; i++) work(); }
void float_steps(void) { for (double t = 0; t < 1; t += 0.1) work(); }
void ring(unsigned head, unsigned tail) { while (head != tail) { head = (head + 1) % 16; work(); } }
void wrap_below_zero(unsigned n) { for (unsigned i = n - 1; i < n; i--) work(); }

// Iterator idioms
void saturating(u8 n) { for (u8 i = 0; i < n; i = i > 250 ? 255 : i + 5) work(); }
void done_flag(int n) { for (int done = 0, i = 0; !done; work()) if (++i >= n) done = 1; }
void raster(int rows, int columns) {
  for (int i = 0, j = 0; i < rows; work()) if (++j >= columns) j = 0, i++;
}

// Loops that branch
void partition(int lo, int hi) { while (lo < hi) if (next() > 5) lo++; else hi--; }
void inclusive_search(int n) {
  for (int lo = 0, hi = n - 1; lo <= hi;) {
    int mid = (lo + hi) / 2;
    if (next() > 5) lo = mid + 1; else hi = mid - 1;
  }
}
void unsigned_search(unsigned n) {
  for (unsigned lo = 0, hi = n; lo < hi;) {
    unsigned mid = lo + (hi - lo) / 2;
    if (next() > 5) lo = mid + 1; else hi = mid;
  }
}
void heap_descent(int n) { for (int i = 0; 2 * i + 1 < n;) i = next() > 5 ? 2 * i + 1 : 2 * i + 2; }
void signed_euclid(int a, int b) { while (b) { int r = a % b; a = b; b = r; work(); } }
void any_base(int n, int base) { if (base > 1) for (; n > 0; n /= base) work(); }
void fenwick(int i) { for (; i > 0; i -= i & -i) work(); }
void uneven_unsigned(unsigned long n) { for (unsigned long i = 0; i < n; i += next() > 5 ? 2 : 3) work(); }
void summed_midpoint(unsigned n) {
  for (unsigned lo = 0, hi = n; lo < hi;) {
    unsigned mid = (lo + hi) / 2;
    if (next() > 5) lo = mid + 1; else hi = mid;
  }
}
void pointer_merge(int *a, int *a_end, int *b, int *b_end) {
  while (a != a_end && b != b_end) if (next() > 5) a++; else b++;
}

// Nests
void tiles(int n, int size) {
  for (int t = 0; t < n; t += size) for (int i = t; i < (t + size < n ? t + size : n); i++) work();
}
void even_rows(int n, int m) { for (int i = 0; i < n; i++) if (i % 2 == 0) for (int j = 0; j < m; j++) work(); }
void off_diagonal(int n) {
  for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) if (i != j) for (int k = 0; k < 3; k++) work();
}
void sieve(int n) { for (int i = 2; i * i <= n; i++) for (int j = i * i; j <= n; j += i) work(); }
void insertion(int n) { for (int i = 1; i < n; i++) for (int j = i; j > 0 && next() > 2; j--) work(); }
void runs(int n) { for (int i = 0, j; i < n; i = j) for (j = i + 1; j < n && next() > 2; j++) work(); }
void cursor_with_break(int n, int m) {
  for (int i = 0, j = 0; i < n; i++) for (; j < m; j++) { work(); if (next() > 2) break; }
}
