// A short list that is stored in place, so that describing a call never allocates.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "bevops/error.h"

namespace bevops {

template <class T, int kCapacity, class Index = size_t>
class InlineList {
 public:
  using value_type = T;

  InlineList() = default;
  InlineList(std::initializer_list<T> values) {
    for (const T& value : values) push_back(value);
  }
  // A template, so that no list in braces is taken for a vector.
  template <std::same_as<std::vector<T>> Vector>
  InlineList(const Vector& values) {
    for (const T& value : values) push_back(value);
  }
  operator std::vector<T>() const { return {begin(), end()}; }

  void push_back(T value) {
    if (is_full()) refuse();
    values_[size_++] = std::move(value);
  }

  Index size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool is_full() const { return size_ == kCapacity; }
  T& operator[](Index i) { return values_[i]; }
  const T& operator[](Index i) const { return values_[i]; }
  const T& at(Index i) const { return values_.at(i < size_ ? i : kCapacity); }
  const T& front() const { return values_[0]; }
  const T& back() const { return values_[size_ - 1]; }
  T* begin() { return values_.data(); }
  T* end() { return values_.data() + size_; }
  const T* begin() const { return values_.data(); }
  const T* end() const { return values_.data() + size_; }
  bool operator==(const InlineList& other) const { return std::ranges::equal(*this, other); }

 private:
  [[noreturn]] static void refuse() {
    throw Error(Error::Kind::kValue,
                "a list holds at most " + std::to_string(kCapacity) + " axes or arrays");
  }

  std::array<T, kCapacity> values_{};
  Index size_ = 0;
};

}  // namespace bevops
