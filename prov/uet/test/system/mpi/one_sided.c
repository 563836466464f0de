// Puts, gets and atomic operations reach the right memory, under each kind of synchronisation.
#include <stdint.h>

#include "checks.h"

enum { kCounterOwner = kRanks - 1 };

static int* local;
static int* exposed;

static MPI_Win new_window(void* memory, MPI_Aint count, int unit, const char* operation) {
  MPI_Win window;
  MPI_Info hints;
  MPI_Info_create(&hints);
  // Without these, MPICH carries atomic operations in messages of its own.
  MPI_Info_set(hints, "which_accumulate_ops", operation);
  MPI_Info_set(hints, "disable_shm_accumulate", "true");
  MPI_Win_create(memory, count * unit, unit, hints, MPI_COMM_WORLD, &window);
  MPI_Info_free(&hints);
  return window;
}

static void put_between_fences(MPI_Win window, int count) {
  fill(local, count, own_rank());
  MPI_Win_fence(0, window);
  MPI_Put(local, count, MPI_INT, partner(), 0, count, MPI_INT, window);
  MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
  REQUIRE(holds_pattern(exposed, count, partner()));
}

static void get_under_lock(MPI_Win window, int count) {
  MPI_Win_lock(MPI_LOCK_EXCLUSIVE, own_rank(), 0, window);
  fill(exposed, count, kRanks + own_rank());
  MPI_Win_unlock(own_rank(), window);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, partner(), 0, window);
  MPI_Get(local, count, MPI_INT, partner(), 0, count, MPI_INT, window);
  MPI_Win_unlock(partner(), window);
  REQUIRE(holds_pattern(local, count, kRanks + partner()));
  MPI_Barrier(MPI_COMM_WORLD);
}

static void accumulate_in_exposure_epoch(MPI_Win window, int count) {
  MPI_Group world;
  MPI_Group pair;
  const int other = partner();
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, 1, &other, &pair);
  fill(exposed, count, own_rank());
  fill(local, count, own_rank());
  MPI_Win_post(pair, 0, window);
  MPI_Win_start(pair, 0, window);
  MPI_Accumulate(local, count, MPI_INT, other, 0, count, MPI_INT, MPI_SUM, window);
  MPI_Win_complete(window);
  MPI_Win_wait(window);
  for (int i = 0; i < count; ++i) REQUIRE(exposed[i] == pattern(own_rank(), i) + pattern(other, i));
  MPI_Group_free(&pair);
  MPI_Group_free(&world);
}

static int64_t take_by_adding(MPI_Win window) {
  const int64_t one = 1;
  int64_t ticket = 0;
  MPI_Fetch_and_op(&one, &ticket, MPI_INT64_T, kCounterOwner, 0, MPI_SUM, window);
  MPI_Win_flush(kCounterOwner, window);
  return ticket;
}

static int64_t take_by_swapping(MPI_Win window) {
  for (int64_t guess = 0, found = 0;; guess = found) {
    const int64_t next = guess + 1;
    MPI_Compare_and_swap(&next, &guess, &found, MPI_INT64_T, kCounterOwner, 0, window);
    MPI_Win_flush(kCounterOwner, window);
    if (found == guess) return guess;
  }
}

/// All ranks draw from one counter.
static void each_ticket_is_taken_once(int64_t (*take)(MPI_Win), const char* operation) {
  enum { kTicketsEach = 20, kTickets = kRanks * kTicketsEach };
  int64_t* counter = calloc(1, sizeof *counter);
  int takers[kTickets] = {0};
  MPI_Win window = new_window(counter, 1, sizeof *counter, operation);
  MPI_Win_lock_all(0, window);
  for (int i = 0; i < kTicketsEach; ++i) {
    const int64_t ticket = take(window);
    REQUIRE(ticket >= 0 && ticket < kTickets);
    ++takers[ticket];
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  free(counter);
  MPI_Allreduce(MPI_IN_PLACE, takers, kTickets, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < kTickets; ++i) REQUIRE(takers[i] == 1);
}

static void run_checks(void) {
  local = new_ints(kMaxCount);
  exposed = new_ints(kMaxCount);
  MPI_Win window = new_window(exposed, kMaxCount, sizeof *exposed, "sum");
  for (int i = 0; i < kCountsSize; ++i) {
    put_between_fences(window, kCounts[i]);
    get_under_lock(window, kCounts[i]);
    accumulate_in_exposure_epoch(window, kCounts[i]);
  }
  MPI_Win_free(&window);
  each_ticket_is_taken_once(take_by_adding, "sum");
  each_ticket_is_taken_once(take_by_swapping, "cswap");
}
