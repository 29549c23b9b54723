#include <stdint.h>

uint64_t gcd(uint64_t a, uint64_t b) {
  while (b) {
    uint64_t rest = a % b;
    a = b;
    b = rest;
  }
  return a;
}

uint32_t power(uint64_t base, uint32_t exponent, uint32_t modulus) {
  uint64_t result = 1;
  for (; exponent; exponent >>= 1, base = base * base % modulus)
    if (exponent & 1) result = result * base % modulus;
  return result;
}

void sieve(char *composite, long n) {
  for (long p = 2; p * p <= n; p++)
    if (!composite[p])
      for (long multiple = p * p; multiple <= n; multiple += p) composite[multiple] = 1;
}

uint32_t checksum(const uint8_t *data, uint64_t n) {
  uint32_t sum = ~0u;
  while (n--) {
    sum ^= *data++;
    for (int bit = 0; bit < 8; bit++) sum = sum >> 1 ^ (sum & 1 ? 0xEDB88320u : 0);
  }
  return ~sum;
}

int knapsack(const int *weight, const int *worth, int items, int *restrict best, int room) {
  for (int i = 0; i < items; i++)
    for (int left = room; left >= weight[i]; left--)
      if (best[left - weight[i]] + worth[i] > best[left]) best[left] = best[left - weight[i]] + worth[i];
  return best[room];
}
