#pragma once

#include <benchmark/benchmark.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bench/metrics.hpp"

namespace uet::bench {

/// Prints a row for each metric and size: each provider's median, then the first provider's ratio to each other one.
class ComparisonTable : public benchmark::BenchmarkReporter {
 public:
  struct Row {
    const Metric* metric;
    std::size_t message_size;
    bool operator==(const Row&) const = default;
  };

  explicit ComparisonTable(std::vector<std::string> providers);

  /// Says where the runs of a benchmark belong. Those of one row must run one after the other.
  void expect(const std::string& benchmark_name, Row row, std::size_t provider_index);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override;

 private:
  struct Cell {
    Row row;
    std::size_t provider_index;
  };

  void print_row();
  void print_column(const std::string& value);

  std::vector<std::string> providers_;
  std::map<std::string, Cell> cells_;
  std::optional<Row> row_;
  /// The figures of the row in progress, for each provider.
  std::vector<std::vector<double>> samples_;
};

}  // namespace uet::bench
