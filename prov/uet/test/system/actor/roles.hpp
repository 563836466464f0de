// The parts that uet-actor can play. Each throws when a check fails.
#pragma once

#include <istream>
#include <stdexcept>
#include <string>

namespace uet::bench {

/// NAME: an endpoint that answers each line of its standard input with one line. puppet.cpp lists the orders.
void play_puppet(std::istream& arguments);
/// NAME SERVER COUNT SIZE SEED: each client in turn dies at a random point of a read or a write of SIZE bytes.
void play_victims(std::istream& arguments);
/// NAME SERVER COUNT: each client in turn delivers a message, and every other one is then killed with work under way.
void play_visitors(std::istream& arguments);
/// SECONDS SEED RANK NAME...: one of several processes that exchange checked operations of every kind at a gentle pace.
void play_soak(std::istream& arguments);

template <class Value = std::size_t>
Value take(std::istream& words) {
  Value value{};
  if (!(words >> value)) throw std::runtime_error{"an argument is missing or malformed"};
  return value;
}

}  // namespace uet::bench
