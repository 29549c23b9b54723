// The data decides the count, but the range halves on every path, which bounds it.
long lower_bound(const int *a, long n, int key) {
  long low = 0, high = n;
  while (low < high) {
    long middle = low + (high - low) / 2;
    if (a[middle] < key)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Nothing bounds this one.
long length(const char *text) {
  long n = 0;
  while (text[n])
    n++;
  return n;
}
