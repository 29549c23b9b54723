#include <numeric>
#include <vector>

double total(const std::vector<double> &x) { return std::accumulate(x.begin(), x.end(), 0.0); }

double norm(const std::vector<double> &x) {
  double sum = 0;
  for (double item : x) sum += item * item;
  return sum;
}

void axpy(std::vector<double> &y, const std::vector<double> &x, double a, std::size_t n) {
  for (std::size_t i = 0; i < n; i++) y.at(i) += a * x.at(i);
}

double trace_of_product(const std::vector<std::vector<double>> &a) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); i++)
    for (std::size_t j = 0; j < a[i].size(); j++) sum += a[i][j] * a[j][i];
  return sum;
}
