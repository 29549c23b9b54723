void insertion_sort(int *a, long n) {
  for (long i = 1; i < n; i++) {
    int item = a[i];
    long j = i;
    for (; j > 0 && a[j - 1] > item; j--) a[j] = a[j - 1];
    a[j] = item;
  }
}

void merge(int *restrict out, const int *a, long n, const int *b, long m) {
  long i = 0, j = 0;
  while (i < n && j < m) *out++ = a[i] <= b[j] ? a[i++] : b[j++];
  while (i < n) *out++ = a[i++];
  while (j < m) *out++ = b[j++];
}

void sift_down(int *heap, long at, long n) {
  for (long child = 2 * at + 1; child < n; child = 2 * at + 1) {
    if (child + 1 < n && heap[child + 1] > heap[child]) child++;
    if (heap[at] >= heap[child]) return;
    int top = heap[at];
    heap[at] = heap[child];
    heap[child] = top;
    at = child;
  }
}

long lower_bound(const int *a, long n, int key) {
  long low = 0, high = n;
  while (low < high) {
    long middle = low + (high - low) / 2;
    if (a[middle] < key) low = middle + 1;
    else high = middle;
  }
  return low;
}

void count_bytes(unsigned char *a, long n) {
  long counts[256] = {0};
  for (long i = 0; i < n; i++) counts[a[i]]++;
  for (int value = 0; value < 256; value++)
    for (long k = 0; k < counts[value]; k++) *a++ = value;
}
