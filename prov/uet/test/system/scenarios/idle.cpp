#include <algorithm>

#include "test/system/scenarios/scenario.hpp"

namespace uet::bench {

void run_idle(Pair& pair) {
  Endpoint endpoint = pair.connect("uet", kKiB);
  const auto open_pdcs = [&] { return endpoint.counters().at("open_pdcs"); };
  for (const std::string_view text : {"the first message", "the second message"}) {
    const Bytes message = std::as_bytes(std::span{text});
    const MutableBytes buffer = endpoint.memory().first(message.size());
    Operation operation;
    if (pair.is_leader()) {
      std::ranges::copy(message, buffer.begin());
      endpoint.send(operation, buffer, 0);
    } else {
      endpoint.receive(operation, buffer, 0);
    }
    endpoint.wait(operation);
    require(std::equal(message.begin(), message.end(), buffer.begin()), "the message arrives intact");
    await(endpoint, "a PDC opens", [&] { return open_pdcs() > 0; });
    await(endpoint, "idle PDCs close", [&] { return open_pdcs() == 0; });
    pair.barrier(endpoint);
  }
}

}  // namespace uet::bench
