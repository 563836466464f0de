#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/endpoint.hpp"
#include "bench/flows/flow_end.hpp"
#include "bench/flows/plan.hpp"
#include "tools/common/channel.hpp"

namespace uet::bench::flows {

/// The process that plays all ends of flows on one host, from one polling thread. `coordinate` is its counterpart.
class Worker {
 public:
  static constexpr const char* kHostOption = "--worker";

  Worker(const Plan& plan, std::string host, Channel channel);
  void run();

 private:
  void open_endpoints();
  void open_ends();
  void connect();
  void play();
  void send_results();

  /// Keeps every endpoint progressing until `is_done()`, and throws if that takes too long.
  void poll_until(const char* what, auto is_done);
  /// Whether the coordinator has sent anything, looking only now and then. Throws if it has gone.
  bool has_word();
  /// Says that this worker has come so far, and polls until the coordinator answers.
  void meet();

  const Plan& plan_;
  std::string host_;
  Channel channel_;
  /// Before the endpoints, so that it outlasts them.
  std::vector<FlowEnd> ends_;
  std::map<std::string, Endpoint> endpoints_;
  Time next_look_;
  double cpu_share_ = 0;
};

}  // namespace uet::bench::flows
