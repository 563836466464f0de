// Measures ping-pong latency and windowed streams between two MPI ranks. contrib/compare-mpi builds and runs it.
#include <getopt.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char kUsage[] =
    "Usage: mpirun -n 2 mpi_bench [OPTION]... latency:BYTES|stream:BYTES...\n"
    "\n"
    "Prints a line for each measurement: its name, the microseconds for a message, the messages that it timed, and "
    "the\n"
    "percentage of a core that the rank with less of one had.\n"
    "Latency is half a round trip. A stream sends windows of messages, and waits for an answer to each window.\n"
    "\n"
    "  --window N        messages in a window (64)\n"
    "  --milliseconds N  the least time for each measurement (200)\n";

enum { kDataTag, kAnswerTag, kMaxWindow = 1 << 16 };

typedef struct {
  bool is_stream;
  int bytes;
} Measurement;

static int rank;
static int window = 64;
static int milliseconds = 200;

// Both ranks have the same arguments, so both come here.
_Noreturn static void refuse(const char* expected, const char* given) {
  if (rank == 0) fprintf(stderr, "mpi_bench: expected %s, not '%s'; see --help\n", expected, given);
  MPI_Finalize();
  exit(2);
}

_Noreturn static void abort_job(const char* reason) {
  fprintf(stderr, "mpi_bench: %s\n", reason);
  MPI_Abort(MPI_COMM_WORLD, 1);
  exit(1);
}

static int parse_number(const char* text, int least, int most, const char* expected) {
  char* end = NULL;
  const long long number = strtoll(text, &end, 10);
  if (end == text || *end != '\0' || number < least || number > most) refuse(expected, text);
  return (int)number;
}

static Measurement parse_measurement(const char* text) {
  const bool is_stream = strstr(text, "stream:") == text;
  if (!is_stream && strstr(text, "latency:") != text) refuse("latency:BYTES or stream:BYTES", text);
  return (Measurement){is_stream, parse_number(strchr(text, ':') + 1, 0, INT_MAX, "a number of bytes below 2 GiB")};
}

static void parse_options(int argc, char** argv) {
  static const struct option kOptions[] = {{"window", required_argument, NULL, 'w'},
                                           {"milliseconds", required_argument, NULL, 'm'},
                                           {"help", no_argument, NULL, 'h'},
                                           {0}};
  opterr = 0;
  for (int option; (option = getopt_long(argc, argv, "h", kOptions, NULL)) != -1;) {
    switch (option) {
      case 'w':
        window = parse_number(optarg, 1, kMaxWindow, "a window of 1 to 65536");
        break;
      case 'm':
        milliseconds = parse_number(optarg, 1, INT_MAX, "a positive number of milliseconds");
        break;
      case 'h':
        if (rank == 0) fputs(kUsage, stdout);
        MPI_Finalize();
        exit(0);
      default:
        refuse("--window N or --milliseconds N", argv[optind - 1]);
    }
  }
  if (optind == argc) refuse("a measurement", "");
}

static void ping_pong(char* buffer, int bytes) {
  if (rank == 0) MPI_Send(buffer, bytes, MPI_BYTE, 1, kDataTag, MPI_COMM_WORLD);
  MPI_Recv(buffer, bytes, MPI_BYTE, 1 - rank, kDataTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(buffer, bytes, MPI_BYTE, 0, kDataTag, MPI_COMM_WORLD);
}

// As in the OSU benchmarks, a window's messages share one buffer, so the figure is not that of main memory.
static void stream_window(char* buffer, int bytes) {
  static MPI_Request requests[kMaxWindow];
  static MPI_Status statuses[kMaxWindow];
  for (int i = 0; i < window; ++i) {
    if (rank == 0) MPI_Isend(buffer, bytes, MPI_BYTE, 1, kDataTag, MPI_COMM_WORLD, &requests[i]);
    if (rank == 1) MPI_Irecv(buffer, bytes, MPI_BYTE, 0, kDataTag, MPI_COMM_WORLD, &requests[i]);
  }
  MPI_Waitall(window, requests, statuses);
  if (rank == 0) MPI_Recv(NULL, 0, MPI_BYTE, 1, kAnswerTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 1) MPI_Send(NULL, 0, MPI_BYTE, 0, kAnswerTag, MPI_COMM_WORLD);
}

// Gives both ranks the seconds that rank 0 took.
static double time_exchanges(Measurement measurement, char* buffer, long exchanges) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (long i = 0; i < exchanges; ++i) (measurement.is_stream ? stream_window : ping_pong)(buffer, measurement.bytes);
  double seconds = MPI_Wtime() - start;
  MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
  return seconds;
}

static char pattern_at(int offset) { return (char)(offset % 127 + 1); }

static void measure(const char* name) {
  const Measurement measurement = parse_measurement(name);
  char* buffer = malloc((size_t)measurement.bytes + 1);
  if (buffer == NULL) abort_job("out of memory");
  for (int i = 0; i < measurement.bytes; ++i) buffer[i] = (char)(rank == 0 ? pattern_at(i) : 0);

  const double start = MPI_Wtime();
  const clock_t cpu_start = clock();
  // The runs that turn out too short are the warm-up. The first never counts, as it may open a connection.
  time_exchanges(measurement, buffer, 1);
  long exchanges = 1;
  double seconds = 0;
  while ((seconds = time_exchanges(measurement, buffer, exchanges)) * 1000 < milliseconds) {
    const double growth = 1.2e-3 * milliseconds / seconds;
    exchanges = (long)((double)exchanges * (growth < 10 ? growth : 10)) + 1;
  }
  double cpu_percent = 100.0 * (double)(clock() - cpu_start) / CLOCKS_PER_SEC / (MPI_Wtime() - start);
  MPI_Allreduce(MPI_IN_PLACE, &cpu_percent, 1, MPI_DOUBLE, MPI_MIN, MPI_COMM_WORLD);

  for (int i = 0; i < measurement.bytes; ++i) {
    if (buffer[i] != pattern_at(i)) abort_job("a message arrived damaged");
  }
  free(buffer);
  const long messages = exchanges * (measurement.is_stream ? window : 2);
  if (rank == 0) printf("%s %.6g %ld %.0f\n", name, seconds * 1e6 / (double)messages, messages, cpu_percent);
}

int main(int argc, char** argv) {
  int ranks = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  parse_options(argc, argv);
  for (int i = optind; i < argc; ++i) parse_measurement(argv[i]);
  if (ranks != 2) abort_job("it needs exactly two ranks");
  for (int i = optind; i < argc; ++i) measure(argv[i]);
  MPI_Finalize();
  return 0;
}
