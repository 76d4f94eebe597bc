// Times one OpenBLAS routine for the kernels suite: timer ROUTINE ORDER SECONDS.
// It mirrors ../kerneltimer/main.go and prints the same line.
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);

static int n;
static double *a, *b, *c;

static void gemm(void) {
  cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
}

static void syrk(void) {
  cblas_dsyrk(CblasRowMajor, CblasLower, CblasNoTrans, n, n, 1, b, n, 0, c, n);
}

static void trsm(void) {
  memcpy(c, b, sizeof(double) * n * n);
  cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n, n, 1, a, n, c, n);
}

// Both triangles hold the same matrix, so the sum of all entries does not depend on which is factored.
static void cholesky(void) {
  int info;
  memcpy(c, a, sizeof(double) * n * n);
  dpotrf_("L", &n, c, &n, &info);
}

static double now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec + 1e-9 * t.tv_nsec;
}

static double *matrix(void) {
  size_t bytes = (sizeof(double) * n * n + 63) / 64 * 64;
  return memset(aligned_alloc(64, bytes), 0, bytes);
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  void (*run)(void) = !strcmp(argv[1], "gemm")   ? gemm
                      : !strcmp(argv[1], "syrk") ? syrk
                      : !strcmp(argv[1], "trsm") ? trsm
                                                 : cholesky;
  n = atoi(argv[2]);
  a = matrix(), b = matrix(), c = matrix();
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      a[i * n + j] = (1 + (i + j) % 7) / 8.0 + (i == j ? n : 0);
      b[i * n + j] = (1 + (3 * i + 5 * j) % 11) / 16.0;
    }
  }
  int calls = 1 + 4000000 / n / n / n;
  double best = INFINITY, end = now() + atof(argv[3]);
  for (int batch = 0; batch < 2 || now() < end; batch++) {
    double start = now();
    for (int k = 0; k < calls; k++) run();
    best = fmin(best, (now() - start) / calls);
  }
  double sum = 0;
  for (int k = 0; k < n * n; k++) sum += c[k];
  printf("{\"seconds\": %.17g, \"sum\": %.17g, \"kernels\": \"%s\"}\n", best, sum, openblas_get_corename());
  return 0;
}
