#include <stdexcept>

namespace grid {
template <class T> struct Matrix {
  long rows, columns;
  T *items;

  T &operator()(long i, long j) {
    if (i >= rows || j >= columns) throw std::out_of_range("Matrix");
    return items[i * columns + j];
  }

  void fill(T value) {
    for (T *item = items; item != items + rows * columns; ++item) *item = value;
  }

  void eliminate() {
    for (long k = 0; k < rows; k++)
      for (long i = k + 1; i < rows; i++)
        for (long j = columns - 1; j >= k; j--) (*this)(i, j) -= (*this)(i, k) / (*this)(k, k) * (*this)(k, j);
  }
};

template struct Matrix<float>;
template struct Matrix<double>;
}
