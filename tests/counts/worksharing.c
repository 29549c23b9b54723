// clang-22 -fopenmp -O2 -fno-unroll-loops -mllvm -force-vector-width=4 -mllvm -force-vector-interleave=1
//          -fno-discard-value-names -S -emit-llvm
void work(long);

void plain(long n) {
#pragma omp for
  for (long i = 0; i < n; i++) work(i);
}
void stepped(unsigned n) {
#pragma omp for
  for (unsigned i = 0; i < n; i += 3) work(i);
}
void nested(long n) {
#pragma omp for
  for (long i = 0; i < n; i++) for (long j = 0; j < n; j++) work(j);
}
void chunked(long n) {
#pragma omp for schedule(static, 4)
  for (long i = 0; i < n; i++) work(i);
}
void vectorised(float *restrict x, long n) {
#pragma omp for
  for (long i = 0; i < n; i++) x[i] *= 2;
}
