// Any operator's options struct. Unlike std::any, it never allocates.
#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>

namespace bevops {

class AnyOptions {
 public:
  AnyOptions() = default;
  template <class Options>
  AnyOptions(const Options& options) : type_(&tag<Options>) {
    static_assert(std::is_trivially_copyable_v<Options> && sizeof(Options) <= kBytes);
    ::new (bytes_.data()) Options(options);
  }

  bool has_type_of(const AnyOptions& other) const { return type_ == other.type_; }

  // It must hold that type.
  template <class Options>
  Options& as() {
    return *std::launder(reinterpret_cast<Options*>(bytes_.data()));
  }
  template <class Options>
  const Options& as() const {
    return *std::launder(reinterpret_cast<const Options*>(bytes_.data()));
  }

 private:
  static constexpr size_t kBytes = 512;

  // Its address names the type, in programs with no RTTI too.
  template <class Options>
  static inline char tag = 0;

  const char* type_ = nullptr;
  alignas(std::max_align_t) std::array<std::byte, kBytes> bytes_{};
};

}  // namespace bevops
