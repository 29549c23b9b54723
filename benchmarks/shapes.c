// Loop shapes for docs/shapes.md. The comment above each function is its name in the table.
// The last loop of each is the one that is shown.
#include <stdlib.h>

void work(long);
int test(long);
struct list { long size; double *items; };

// Counted
void counted(long n) { for (long i = 0; i < n; i++) work(i); }

// Bounds check
void checked(long n, long size) { for (long i = 0; i < n; i++) { if (i * 2 >= size) exit(1); work(i); } }

// Check on data
void asserted(long n) { for (long i = 0; i < n; i++) if (test(i)) abort(); }

// Break on data
void broken(long n) { for (long i = 0; i < n; i++) if (test(i)) break; }

// Down by three
void down(long n) { for (long i = n; i > 0; i -= 3) work(i); }

// Run-time stride
void strided(long n, long s) { for (long i = 0; i < n; i += s) work(i); }

// Unsigned stride that may wrap
void wrapping(unsigned n, unsigned s) { for (unsigned i = 0; i < n; i += s) work(i); }

// Inclusive unsigned limit
void inclusive(unsigned n) { for (unsigned i = 0; i <= n; i++) work(i); }

// Both ends moving
void meeting(long n) { for (long i = 0, j = n; i < j; i++, j--) work(i); }

// Two limits
void two_limits(long n, long m) { for (long i = 0; i < n && i < m; i++) work(i); }

// Doubling
void doubling(long n) { for (long i = 1; i < n; i *= 2) work(i); }

// Decimal digits
void digits(long n) { for (; n > 0; n /= 10) work(n); }

// Square test
void squares(long n) { for (long i = 1; i * i <= n; i++) work(i); }

// Growing step
void growing(long n) { for (long i = 0, s = 1; i < n; i += s++) work(i); }

// Uneven steps
void uneven(long n) { for (long i = 0; i < n; i += test(i) ? 2 : 3) work(i); }

// Binary search
void bisect(long n) { for (long a = 0, b = n; a < b;) { long m = a + (b - a) / 2; if (test(m)) a = m + 1; else b = m; } }

// Merge
void merge(long n, long m) { for (long i = 0, j = 0; i < n && j < m;) if (test(i)) i++; else j++; }

// Euclid
void euclid(unsigned a, unsigned b) { while (b) { unsigned r = a % b; a = b; b = r; work(r); } }

// Clearing bits
void bits(unsigned x) { for (; x; x &= x - 1) work(x); }

// Two indices in one loop
void raster(long w, long h) { if (w > 0) for (long x = 0, y = 0; y < h;) { work(x); if (++x == w) x = 0, y++; } }

// Limit in a field
void field(struct list *l) { for (long i = 0; i < l->size; i++) l->items[i] *= 2; }

// Limit that a store may hit
void aliased(long *restrict sum, long *a, long *n) { for (long i = 0; i < *n; i++) *sum += a[i]++; }

// Limit read again after a call
void reloaded(struct list *l) { for (long i = 0; i < l->size; i++) work(i); }

// String length
long length(const char *s) { long n = 0; while (s[n] != ' ') n++; return n; }

// Triangle
void triangle(long n) { for (long i = 0; i < n; i++) for (long j = 0; j <= i; j++) work(j); }

// Tiles
void tiles(long n) { for (long t = 0; t < n; t += 32) for (long i = t; i < t + 32 && i < n; i++) work(i); }

// Halving outer loop
void halving(long n) { for (long m = n; m > 0; m /= 2) for (long i = 0; i < m; i++) work(i); }
