// Seeded choices. A call takes a few hundred, so the generator must be quick to start.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>

namespace bevops::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed * 0x9E3779B97F4A7C15) { engine_.discard(3); }

  int64_t below(int64_t limit) { return static_cast<int64_t>((engine_() >> 20) % limit); }
  bool one_in(int64_t count) { return below(count) == 0; }
  double fraction() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }

  template <class Items>
  auto among(const Items& items) {
    return std::data(items)[below(std::ssize(items))];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return among(items);
  }

 private:
  std::linear_congruential_engine<uint64_t, 6364136223846793005, 1442695040888963407, 0> engine_;
};

}  // namespace bevops::fuzz
