// Times one OpenBLAS routine for the kernels suite: timer ROUTINE ORDER SECONDS.
// It mirrors ../kerneltimer/main.go and prints the same line.
#include <cblas.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

void dpotrf_(const char *uplo, const int *n, double *a, const int *lda, int *info);
void dsyevd_(const char *job, const char *uplo, const int *n, double *a, const int *lda, double *values,
             double *work, const int *lwork, int *iwork, const int *liwork, int *info);
void dsyevr_(const char *job, const char *range, const char *uplo, const int *n, double *a, const int *lda,
             const double *low, const double *high, const int *first, const int *last, const double *tolerance,
             int *found, double *values, double *vectors, const int *ldv, int *support, double *work,
             const int *lwork, int *iwork, const int *liwork, int *info);

static int n, pairs, room, *iwork;
static double *a, *b, *c, *work;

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

static void syevd(void) {
  int info;
  memcpy(b, a, sizeof(double) * n * n);
  dsyevd_("V", "L", &n, b, &n, c, work, &room, iwork, &room, &info);
}

static void syevr(void) {
  int info, found, first = 1;
  double unused = 0;
  memcpy(b, a, sizeof(double) * n * n);
  dsyevr_("V", "I", "L", &n, b, &n, &unused, &unused, &first, &pairs, &unused, &found, c, work + room, &n,
          iwork + room, work, &room, iwork, &room, &info);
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

static double fastest(void (*run)(void), double seconds) {
  int calls = 1 + 4000000 / n / n / n;
  double best = INFINITY, end = now() + seconds;
  for (int batch = 0; batch < 2 || now() < end; batch++) {
    double start = now();
    for (int k = 0; k < calls; k++) run();
    best = fmin(best, (now() - start) / calls);
  }
  return best;
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  n = atoi(argv[2]);
  a = matrix(), b = matrix(), c = matrix();
  for (int i = 0; i < n; i++) {
    for (int j = 0; j < n; j++) {
      a[i * n + j] = sin((i + 1.0) * (j + 1) * (i + j + 2)) + (i == j ? n : 0);
      b[i * n + j] = (1 + (3 * i + 5 * j) % 11) / 16.0;
    }
  }
  int every, results = n * n;
  double best, seconds = atof(argv[3]), sum = 0;
  if (sscanf(argv[1], "eigen/%d", &every) == 1) {
    results = pairs = fmax(1, n / every), room = 2 * n * n + 100 * n;
    work = malloc(2 * sizeof(double) * room), iwork = malloc(2 * sizeof(int) * room);
    best = fmin(fastest(syevd, seconds), fastest(syevr, seconds));
  } else {
    const char *r = argv[1];
    best = fastest(!strcmp(r, "gemm") ? gemm : !strcmp(r, "syrk") ? syrk : !strcmp(r, "trsm") ? trsm : cholesky, seconds);
  }
  for (int k = 0; k < results; k++) sum += c[k];
  printf("{\"seconds\": %.17g, \"sum\": %.17g, \"kernels\": \"%s\"}\n", best, sum, openblas_get_corename());
  return 0;
}
