#include <stddef.h>

size_t words(const char *text) {
  size_t count = 0;
  for (char before = ' '; *text; before = *text++) count += before == ' ' && *text != ' ';
  return count;
}

long find(const char *text, long n, const char *word, long m) {
  for (long start = 0; start + m <= n; start++) {
    long k = 0;
    while (k < m && text[start + k] == word[k]) k++;
    if (k == m) return start;
  }
  return -1;
}

void reverse(char *first, char *last) {
  for (; first < last; first++, last--) {
    char kept = *first;
    *first = *last;
    *last = kept;
  }
}

int decimal(char *out, unsigned long number) {
  int length = 0;
  do out[length++] = '0' + number % 10;
  while (number /= 10);
  reverse(out, out + length - 1);
  return length;
}

int edit_distance(const char *a, int n, const char *b, int m, int *restrict row) {
  for (int j = 0; j <= m; j++) row[j] = j;
  for (int i = 1; i <= n; i++) {
    int diagonal = row[0]++;
    for (int j = 1; j <= m; j++) {
      int best = diagonal + (a[i - 1] != b[j - 1]);
      diagonal = row[j];
      if (diagonal + 1 < best) best = diagonal + 1;
      row[j] = row[j - 1] + 1 < best ? row[j - 1] + 1 : best;
    }
  }
  return row[m];
}
