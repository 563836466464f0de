#pragma once

#include "cc/nscc.hpp"
#include "cc/path_selector.hpp"
#include "cc/rtt_estimator.hpp"

namespace uet::cc {

/// What is known of the way to one peer. The PDCs to that peer share it.
struct Context {
  Nscc window;
  PathSelector paths;
  RttEstimator rtt;
};

}  // namespace uet::cc
