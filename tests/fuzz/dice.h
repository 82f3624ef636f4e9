// Seeded choices. A call takes a few hundred, so the generator must be quick to start.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace bevops::fuzz {

class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(mixed(seed)) {}

  int64_t below(int64_t limit) { return static_cast<int64_t>(next() % limit); }
  bool one_in(int64_t count) { return below(count) == 0; }
  double fraction() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  template <class Items>
  auto among(const Items& items) {
    return std::data(items)[below(std::ssize(items))];
  }
  template <class T>
  T pick(std::initializer_list<T> items) {
    return among(items);
  }

 private:
  // SplitMix64. With a linear generator, some draws would be nearly the same for every seed.
  static uint64_t mixed(uint64_t bits) {
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
  }
  uint64_t next() { return mixed(state_ += 0x9E3779B97F4A7C15); }

  uint64_t state_;
};

}  // namespace bevops::fuzz
