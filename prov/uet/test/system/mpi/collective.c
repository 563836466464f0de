// Blocking and non-blocking collectives give the right results.
#include "checks.h"

static int* own;
static int* result;

static void broadcast_from_each_rank(int count) {
  for (int root = 0; root < kRanks; ++root) {
    if (own_rank() == root) fill(result, count, root);
    MPI_Bcast(result, count, MPI_INT, root, MPI_COMM_WORLD);
    REQUIRE(holds_pattern(result, count, root));
  }
}

static void sum_without_blocking(int count) {
  MPI_Request request;
  fill(own, count, own_rank());
  MPI_Iallreduce(own, result, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  for (int i = 0; i < count; ++i) {
    for (int rank = 0; rank < kRanks; ++rank) result[i] -= pattern(rank, i);
    REQUIRE(result[i] == 0);
  }
}

static void gather_everywhere(int count) {
  fill(own, count, own_rank());
  MPI_Allgather(own, count, MPI_INT, result, count, MPI_INT, MPI_COMM_WORLD);
  for (int rank = 0; rank < kRanks; ++rank) REQUIRE(holds_pattern(result + rank * count, count, rank));
}

static void exchange_all_to_all(int count) {
  for (int to = 0; to < kRanks; ++to) fill(own + to * count, count, own_rank() * kRanks + to);
  MPI_Alltoall(own, count, MPI_INT, result, count, MPI_INT, MPI_COMM_WORLD);
  for (int from = 0; from < kRanks; ++from) {
    REQUIRE(holds_pattern(result + from * count, count, from * kRanks + own_rank()));
  }
}

static void run_checks(void) {
  own = new_ints(kRanks * kMaxCount);
  result = new_ints(kRanks * kMaxCount);
  for (int i = 0; i < kCountsSize; ++i) {
    broadcast_from_each_rank(kCounts[i]);
    sum_without_blocking(kCounts[i]);
    gather_everywhere(kCounts[i]);
    exchange_all_to_all(kCounts[i]);
  }
}
