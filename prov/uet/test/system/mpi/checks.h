// What the self-checking MPI programs share. They run as four ranks, two on each of two hosts.
#ifndef UET_TEST_MPI_CHECKS_H
#define UET_TEST_MPI_CHECKS_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRanks = 4 };

/// In ints: they span injected, bundled, single-packet and many-packet transfers.
static const int kCounts[] = {0, 1, 250, 2000, 20000, 1 << 20};
enum { kCountsSize = sizeof kCounts / sizeof *kCounts, kMaxCount = 1 << 20 };

#define REQUIRE(condition) ((condition) ? (void)0 : fail(__func__, __LINE__, #condition))

static inline int own_rank(void) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

/// A rank on the other host.
static inline int partner(void) { return (own_rank() + kRanks / 2) % kRanks; }

static inline void fail(const char* function, int line, const char* condition) {
  fprintf(stderr, "rank %d, %s, line %d: expected %s\n", own_rank(), function, line, condition);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

/// Depends on both arguments, so that a stale or misplaced value shows. A sum over all ranks does not overflow.
static inline int pattern(int seed, int index) { return seed * 2000003 + index + 1; }

static inline int* new_ints(int count) {
  int* values = calloc(count + 1, sizeof *values);
  REQUIRE(values != NULL);
  return values;
}

static inline void fill(int* values, int count, int seed) {
  for (int i = 0; i < count; ++i) values[i] = pattern(seed, i);
}

static inline int holds_pattern(const int* values, int count, int seed) {
  for (int i = 0; i < count; ++i) {
    if (values[i] != pattern(seed, i)) return 0;
  }
  return 1;
}

/// Each program defines this.
static void run_checks(void);

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  REQUIRE(size == kRanks);
  run_checks();
  MPI_Finalize();
  fputs("rank passed\n", stdout);
  return EXIT_SUCCESS;
}

#endif  // UET_TEST_MPI_CHECKS_H
