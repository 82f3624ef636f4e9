// The arrays of `out=`.
#pragma once

#include <vector>

#include "framework.h"

namespace bevops::python {

// Whether a flag can switch the output off, which leaves it the shape [0].
bool is_optional(const Output& output);

class GivenOutputs {
 public:
  // Checks `out`, which has an array for each output, or for one that is switched off None or any
  // empty array. `like` is one of the call's arrays.
  GivenOutputs(const Framework& framework, const Call& call, const nb::tuple& out, nb::handle like);

  // For the call to fill.
  const Arrays& arrays() const { return arrays_; }
  // Once it has.
  void finish() const;

 private:
  // A kernel writes an image in its input's memory format. If `out` has the other, it gets a copy.
  struct Detour {
    size_t index;
    nb::object temporary;
  };

  void add(size_t index, std::string_view name);

  const Framework& framework_;
  const Call& call_;
  nb::tuple out_;
  Arrays arrays_;
  std::vector<nb::object> keepers_;
  std::vector<Detour> detours_;
};

}  // namespace bevops::python
