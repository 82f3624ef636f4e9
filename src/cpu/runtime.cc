#include <unistd.h>

#include <algorithm>

#include "core/runtime/device.h"
#include "core/runtime/float_environment.h"
#include "core/runtime/memory.h"
#include "core/views/dispatch.h"
#include "core/views/strided_copy.h"
#include "cpu/targets.h"

namespace bevops {
namespace {

constexpr int64_t kStagedElementsPerTask = 1 << 14;

int64_t level_two_cache_bytes() {
  // Some systems, Arm's among them, report nothing.
  static const int64_t bytes =
      std::max<int64_t>(sysconf(_SC_LEVEL2_CACHE_SIZE), Platform{}.fast_memory_bytes);
  return bytes;
}

class CpuRuntime final : public DeviceRuntime {
 public:
  Platform platform(Device /*device*/) const override {
    return {default_executor().threads(), level_two_cache_bytes(), vector_bytes()};
  }

  Array allocate(const ArraySpec& spec, void* /*stream*/) const override {
    return allocate_on_host(spec);
  }

  void stage(const ArrayView& input, void* copy, const Job& job) const override {
    const int64_t count = input.elements();
    const Split split = split_tasks(ceil_div(count, kStagedElementsPerTask),
                                    approximate_product(count), {job.context.executor->threads()});
    job.for_each_task(split, [&](int64_t /*worker*/, int64_t task) {
      with_any_type(input.dtype, [&]<class T>() {
        copy_elements(input, piece(task, kStagedElementsPerTask, count), static_cast<T*>(copy));
      });
    });
  }

  void on_device(Device /*device*/, const std::function<void()>& work) const override {
    const DefaultFloatEnvironment environment;
    work();
  }
};

}  // namespace

const DeviceRuntime& cpu_runtime() {
  static const CpuRuntime runtime;
  return runtime;
}

}  // namespace bevops
