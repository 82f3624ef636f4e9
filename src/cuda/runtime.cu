#include <cstring>
#include <memory>
#include <vector>

#include "core/runtime/device.h"
#include "core/views/dispatch.h"
#include "core/views/strided_copy.h"
#include "cuda/device_scope.h"
#include "cuda/elements.cuh"
#include "cuda/launch.cuh"

namespace bevops {
namespace gpu {
namespace {

template <class T>
struct CopyToRowMajor {
  const T* from;
  T* to;
  int64_t count;
  int rank;
  int64_t shape[kMaxRank];
  int64_t strides[kMaxRank];

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i >= count) return;
    int64_t rest = i;
    int64_t offset = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      offset += rest % shape[axis] * strides[axis];
      rest /= shape[axis];
    }
    to[i] = from[offset];
  }
};

// A kernel's arguments are copied at launch, so a captured graph keeps them. It would not keep the
// host memory of a copy.
struct WriteWords {
  static constexpr int kWords = 3 * kBlockSize;
  uint32_t words[kWords];
  uint32_t* to;
  int64_t count;

  __device__ void operator()(int64_t block) const {
    const int64_t i = thread_in_grid(block);
    if (i < count) to[i] = words[i];
  }
};

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  check(cudaStreamIsCapturing(stream, &status), "query the stream");
  return status != cudaStreamCaptureStatusNone;
}

using Bytes = std::vector<std::byte>;

// The copy may read its source after the call returns, so the stream frees that.
void upload_by_copy(Bytes bytes, void* copy, cudaStream_t stream) {
  auto source = std::make_unique<Bytes>(std::move(bytes));
  check(cudaMemcpyAsync(copy, source->data(), source->size(), cudaMemcpyHostToDevice, stream),
        "upload metadata");
  const auto release = [](void* held) { delete static_cast<Bytes*>(held); };
  check(cudaLaunchHostFunc(stream, release, source.release()), "upload metadata");
}

// Metadata is int32 or int64.
void upload(const ArrayView& input, void* copy, const Job& job) {
  // A stream stands still for a host function about as long as for this many launches.
  constexpr int64_t kMostLaunches = 8;
  Bytes dense(input.bytes());
  with_any_type(input.dtype, [&]<class T>() {
    copy_elements(input, {0, input.elements()}, reinterpret_cast<T*>(dense.data()));
  });
  const int64_t words = input.bytes() / 4;
  if (words > kMostLaunches * WriteWords::kWords && !is_capturing(stream_of(job)))
    return upload_by_copy(std::move(dense), copy, stream_of(job));
  for (int64_t first = 0; first < words; first += WriteWords::kWords) {
    WriteWords kernel{{},
                      static_cast<uint32_t*>(copy) + first,
                      std::min<int64_t>(words - first, WriteWords::kWords)};
    std::memcpy(kernel.words, &dense[4 * first], 4 * kernel.count);
    launch(job, kernel, blocks_for(kernel.count));
  }
}

template <class Free>
Array allocate_on_stream(const ArraySpec& spec, cudaStream_t stream, Free free) {
  if (spec.elements() == 0) return {spec};
  void* data = nullptr;
  check(cudaMallocAsync(&data, spec.bytes(), stream), "allocate an array");
  return {spec, data, std::shared_ptr<void>(data, free)};
}

int attribute(cudaDeviceAttr name, Device device) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, name, device.index), "query the device");
  return value;
}

class CudaRuntime final : public DeviceRuntime {
 public:
  Platform platform(Device device) const override {
    return {attribute(cudaDevAttrMultiProcessorCount, device),
            attribute(cudaDevAttrMaxSharedMemoryPerBlock, device), kPackBytes};
  }

  // An output may outlive its stream, and be in use on any other. So it is freed as cudaFree does
  // it, once the device is idle. That is forbidden during a capture, which keeps its stream alive.
  Array allocate(const ArraySpec& spec, void* stream) const override {
    auto* const on = static_cast<cudaStream_t>(stream);
    const DeviceScope scope(spec.device.index);
    check(scope.status(), "switch device");
    if (is_capturing(on)) return allocate_workspace(spec, stream);
    return allocate_on_stream(spec, on, [index = spec.device.index](void* memory) {
      const DeviceScope owner(index);
      cudaDeviceSynchronize();
      cudaFree(memory);
    });
  }

  Array allocate_workspace(const ArraySpec& spec, void* stream) const override {
    auto* const on = static_cast<cudaStream_t>(stream);
    return allocate_on_stream(spec, on, [on](void* memory) { cudaFreeAsync(memory, on); });
  }

  void stage(const ArrayView& input, void* copy, const Job& job) const override {
    if (input.elements() == 0) return;
    if (input.device.is_cpu()) return upload(input, copy, job);
    with_any_type(input.dtype, [&]<class T>() {
      CopyToRowMajor<T> kernel{input.as<T>(), static_cast<T*>(copy), input.elements(),
                               input.rank()};
      std::ranges::copy(input.shape, kernel.shape);
      std::ranges::copy(input.strides, kernel.strides);
      launch(job, kernel, blocks_for(kernel.count));
    });
  }

  void on_device(Device device, const std::function<void()>& work) const override {
    const DeviceScope scope(device.index);
    check(scope.status(), "switch device");
    work();
  }
};

}  // namespace
}  // namespace gpu

const DeviceRuntime& cuda_runtime() {
  static const gpu::CudaRuntime runtime{};
  return runtime;
}

std::string describe_cuda() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess)
    return concat("built, but no device is usable: ", cudaGetErrorString(status));
  std::string text = "built";
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp device{};
    gpu::check(cudaGetDeviceProperties(&device, index), "query the device");
    text += concat("; cuda:", index, " is ", device.name, " (sm_", device.major, device.minor, ")");
  }
  return text;
}

}  // namespace bevops
