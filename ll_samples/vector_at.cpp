#include <vector>

// `at` throws past the end, and no normal run gets there.
double sum_first(const std::vector<double> &x, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++)
    sum += x.at(i);
  return sum;
}
