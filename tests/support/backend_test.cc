#include "support/backend_test.h"

#include <cstring>

#ifdef BEVOPS_CUDA_ON_HOST
#include "scheduler.h"
#endif

namespace bevops::testing {
namespace {

class PoisoningAllocator final : public Allocator {
 public:
  Array allocate(const ArraySpec& spec, void* /*stream*/) override {
    void* data = nullptr;
    EXPECT_EQ(posix_memalign(&data, kWorkspaceAlignment, spec.bytes()), 0);
    std::memset(data, 0xFF, spec.bytes());
    return {spec, data, std::shared_ptr<void>(data, std::free)};
  }
};

std::vector<Array> run_on_cpu(const Call& call, const Platform& platform) {
  PoisoningAllocator allocator;
  PoolExecutor executor(std::min(platform.cores, 4));
  const auto plan = call.plan(platform);
  const Array workspace = allocator.allocate({DType::kInt32, {plan->workspace_bytes / 4}}, nullptr);
  return call.run(*plan, {},
                  {&executor,
                   &allocator,
                   {workspace.as<std::byte>(), static_cast<size_t>(plan->workspace_bytes)}});
}

std::vector<std::string> backends() {
  std::vector<std::string> names = vector_targets();
#ifdef BEVOPS_CUDA_ON_HOST
  names.insert(names.end(), {"CudaForward", "CudaBackward"});
#endif
  return names;
}

}  // namespace

void Backends::SetUp() {
  if (!on_cuda()) set_vector_target(GetParam());
#ifdef BEVOPS_CUDA_ON_HOST
  using cuda_on_host::Order;
  cuda_on_host::state() = {.order =
                               GetParam() == "CudaForward" ? Order::kForward : Order::kBackward};
#endif
}

void Backends::TearDown() { set_vector_target(vector_targets().front()); }

void Backends::for_seeds(int count, const std::function<void()>& check) {
  for (int seed = 0; seed < count && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    random = Random(seed);
    check();
  }
}

Tensor Backends::tensor(DType dtype, const Dims& shape, const std::function<double()>& next,
                        std::optional<Layout> layout) {
  const Layout drawn = random.pick({Layout::kRowMajor, Layout::kRowMajor, Layout::kChannelsLast,
                                    Layout::kMisaligned, Layout::kScrambled});
  return {dtype, shape, next, layout.value_or(drawn), random, device()};
}

Tensor Backends::uniform(DType dtype, const Dims& shape, double low, double high,
                         std::optional<Layout> layout) {
  return tensor(dtype, shape, [&] { return random.real(low, high); }, layout);
}

Tensor Backends::metadata(const Dims& shape, const std::vector<int64_t>& values) {
  auto next = values.begin();
  const DType dtype = random.pick({DType::kInt32, DType::kInt64});
  const Device where = random.flip() ? device() : Device{};
  return {dtype,  shape, [&] { return static_cast<double>(*next++); }, Layout::kScrambled,
          random, where};
}

std::vector<Array> Backends::run(const Call& call) {
#ifdef BEVOPS_CUDA_ON_HOST
  cuda_on_host::state().capturing = on_cuda() && !call.has_data_dependent_output();
#endif
  return run_waiting(call);
}

std::vector<Array> Backends::run_waiting(const Call& call) {
#ifdef BEVOPS_CUDA_ON_HOST
  if (on_cuda()) {
    static int stream = 0;
    cuda_on_host::state().stream = &stream;
    std::vector<Array> outputs = call.run({.stream = &stream});
    cuda_on_host::state().capturing = false;
    return outputs;
  }
#endif
  std::vector<Array> outputs = run_on_cpu(call, Platform::of());
  for (const Platform& platform : kOddPlatforms) {
    const std::vector<Array> others = run_on_cpu(call, platform);
    for (size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_TRUE(others[i].spec.shape == outputs[i].spec.shape &&
                  std::memcmp(others[i].data, outputs[i].data, outputs[i].spec.bytes()) == 0)
          << "output " << i << " differs on " << platform.cores << " cores";
    }
  }
  return outputs;
}

INSTANTIATE_TEST_SUITE_P(, Backends, ::testing::ValuesIn(backends()),
                         [](const auto& info) { return info.param; });

}  // namespace bevops::testing
