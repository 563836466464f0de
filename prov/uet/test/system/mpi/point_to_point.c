// Messages keep their contents and their order, and MPI's ways of matching them work.
#include "checks.h"

static int* sent;
static int* received;

static int count_of(const MPI_Status* status) {
  int count = 0;
  MPI_Get_count(status, MPI_INT, &count);
  return count;
}

static void posted_receive_gets_synchronous_send(int count) {
  MPI_Request request;
  MPI_Status status;
  fill(sent, count, own_rank());
  MPI_Irecv(received, kMaxCount, MPI_INT, partner(), 1, MPI_COMM_WORLD, &request);
  MPI_Ssend(sent, count, MPI_INT, partner(), 1, MPI_COMM_WORLD);
  MPI_Wait(&request, &status);
  REQUIRE(count_of(&status) == count && holds_pattern(received, count, partner()));
}

static void probe_claims_unexpected_message(int count) {
  MPI_Request request;
  MPI_Message message;
  MPI_Status status;
  fill(sent, count, kRanks + own_rank());
  MPI_Isend(sent, count, MPI_INT, partner(), 2, MPI_COMM_WORLD, &request);
  MPI_Mprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &message, &status);
  REQUIRE(status.MPI_SOURCE == partner() && count_of(&status) == count);
  MPI_Mrecv(received, count, MPI_INT, &message, MPI_STATUS_IGNORE);
  REQUIRE(holds_pattern(received, count, kRanks + partner()));
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void small_messages_do_not_overtake_large_ones(void) {
  enum { kMessages = 3 * kCountsSize };
  MPI_Request requests[kMessages];
  fill(sent, kMaxCount, own_rank());
  for (int i = 0; i < kMessages; ++i) {
    MPI_Isend(sent, kCounts[i % kCountsSize], MPI_INT, partner(), i, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = 0; i < kMessages; ++i) {
    MPI_Status status;
    MPI_Recv(received, kMaxCount, MPI_INT, partner(), MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    REQUIRE(status.MPI_TAG == i && count_of(&status) == kCounts[i % kCountsSize]);
    REQUIRE(holds_pattern(received, count_of(&status), partner()));
  }
  MPI_Waitall(kMessages, requests, MPI_STATUSES_IGNORE);
}

static void tags_are_received_in_reverse(void) {
  enum { kMessages = 500 };
  MPI_Request requests[kMessages];
  fill(sent, kMessages, own_rank());
  for (int i = 0; i < kMessages; ++i) MPI_Isend(&sent[i], 1, MPI_INT, partner(), i, MPI_COMM_WORLD, &requests[i]);
  for (int i = kMessages; i-- > 0;) MPI_Recv(&received[i], 1, MPI_INT, partner(), i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  REQUIRE(holds_pattern(received, kMessages, partner()));
  MPI_Waitall(kMessages, requests, MPI_STATUSES_IGNORE);
}

static void unmatched_receive_is_cancelled(void) {
  MPI_Request request;
  MPI_Status status;
  int cancelled = 0;
  MPI_Irecv(received, 1, MPI_INT, partner(), 3, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  MPI_Test_cancelled(&status, &cancelled);
  REQUIRE(cancelled);
}

static void run_checks(void) {
  sent = new_ints(kMaxCount);
  received = new_ints(kMaxCount);
  for (int i = 0; i < kCountsSize; ++i) {
    posted_receive_gets_synchronous_send(kCounts[i]);
    probe_claims_unexpected_message(kCounts[i]);
  }
  small_messages_do_not_overtake_large_ones();
  tags_are_received_in_reverse();
  unmatched_receive_is_cancelled();
}
