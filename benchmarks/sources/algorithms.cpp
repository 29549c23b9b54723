#include <algorithm>
#include <array>
#include <span>
#include <string_view>

int largest(std::span<const int> x) { return *std::max_element(x.begin(), x.end()); }

bool has(std::span<const int> x, int key) { return std::binary_search(x.begin(), x.end(), key); }

void halve(std::array<float, 64> &x) {
  std::transform(x.begin(), x.end(), x.begin(), [](float item) { return item / 2; });
}

unsigned hash(std::string_view text) {
  unsigned sum = 0;
  for (char letter : text) sum = 31 * sum + letter;
  return sum;
}
