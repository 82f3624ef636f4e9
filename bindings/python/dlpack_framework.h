// Arrays of any library, through DLPack's Python protocol.
#pragma once

#include <optional>

#include "framework.h"

namespace bevops::python {

// For one call. Results are bevops's own memory, which `adopt` turns from a SharedArray into an
// array of the library: one that the library made might be immutable.
class DLPackFramework final : public Framework {
 public:
  explicit DLPackFramework(nb::handle adopt) : adopt_(adopt) {}

  Borrowed borrow(nb::handle array, Argument argument, Access access) const override;
  Allocated allocate(const ArraySpec& spec, nb::handle like) const override;
  void with_context(Device device, const std::function<void(Context)>& run) const override;
  nb::object finished(nb::handle allocated) const override { return adopt_(allocated); }

 private:
  nb::handle adopt_;
  mutable std::optional<int32_t> device_id_;  // of the first input
};

}  // namespace bevops::python
