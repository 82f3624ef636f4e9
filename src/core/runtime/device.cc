#include "core/runtime/device.h"

namespace bevops {
namespace {

class DeviceAllocator final : public Allocator {
 public:
  Array allocate(const ArraySpec& spec, void* stream) override {
    return runtime_of(spec.device).allocate(spec, stream);
  }
};

}  // namespace

Allocator& default_allocator() {
  static DeviceAllocator allocator;
  return allocator;
}

Platform Platform::of(Device device) { return runtime_of(device).platform(device); }

std::string cuda_state() { return describe_cuda(); }

std::string_view version() { return BEVOPS_VERSION; }

}  // namespace bevops
