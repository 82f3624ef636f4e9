// Calls every operator with hostile arguments. A call must throw bevops::Error or succeed, quickly,
// and its result must not depend on what its memory held before. Through the C API it must end
// the same way, and with memory lent it must allocate none. Build it with sanitizers.
//
//   bevops_fuzz cpu|cuda CALLS [OPERATOR [FIRST_SEED]]
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <span>

#include "calls.h"
#include "core/fail.h"
#include "core/schema/attributes.h"
#include "real_time/allocations.h"
#include "through_c.h"

#ifdef BEVOPS_CUDA_ON_HOST
#include "scheduler.h"
#endif

// So that a report ends in SIGABRT, and its call is named. A call that finds its size in its data
// takes a workspace from malloc, which is therefore capped too.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "abort_on_error=1:quarantine_size_mb=16:malloc_context_size=3:"
         "allocator_may_return_null=1:max_allocation_size_mb=64";
}
extern "C" const char* __ubsan_default_options() { return "abort_on_error=1:print_stacktrace=1"; }
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace bevops::fuzz {
namespace {

constexpr int64_t kHostMemoryCap = 8 << 20;
constexpr int64_t kDeviceMemoryCap = 64 << 10;  // simulated threads are slow
constexpr int64_t kDeviceScratch = 128 << 10;   // what two sorts or scans reserve at the least
constexpr unsigned kSecondsForACall = 120;
// Fewer than this share reaching the kernels would mean that the arguments are badly drawn.
constexpr double kLeastShareRun = 0.02;

std::string how_to_repeat;

[[noreturn]] void name_the_call(int /*signal*/) {
  _exit(write(STDERR_FILENO, how_to_repeat.data(), how_to_repeat.size()) < 0 ? 2 : 1);
}

class CappedAllocator final : public Allocator {
 public:
  CappedAllocator(int64_t cap, int filler) : cap_(cap), filler_(filler) {}

  Array allocate(const ArraySpec& spec, void* /*stream*/) override {
    void* data = nullptr;

    if (spec.bytes() > cap_ || posix_memalign(&data, kWorkspaceAlignment, spec.bytes()) != 0) {
      throw Error(Error::Kind::kMemory, "over the cap");
    }
    std::memset(data, filler_, spec.bytes());
    return {spec, data, std::shared_ptr<void>(data, std::free)};
  }

 private:
  int64_t cap_;
  int filler_;
};

Arrays run(const Call& call, const Plan& plan, int threads, int filler) {
  const bool on_host = call.device().is_cpu();
  CappedAllocator allocator(on_host ? kHostMemoryCap : kDeviceMemoryCap, filler);
  CappedAllocator scratch(on_host ? kHostMemoryCap : kDeviceMemoryCap + kDeviceScratch, filler);
  PoolExecutor executor(threads);

  const Array workspace = scratch.allocate({DType::kBool, {plan.workspace_bytes}}, nullptr);
  return call.run(plan, {},
                  {&executor,
                   &allocator,
                   {workspace.as<std::byte>(), static_cast<size_t>(plan.workspace_bytes)}});
}

bool same_bits(const ArrayView& a, const ArrayView& b) {
  return a.shape == b.shape && (a.bytes() == 0 || std::memcmp(a.data, b.data, a.bytes()) == 0);
}

void require(bool holds, std::string_view finding) {
  if (holds) return;
  std::cerr << finding << '\n';
  std::abort();
}

// Its workspace follows the largest index, which no plan knows.
bool finds_its_size(const Call& call) {
  const Attribute* const size = find_attribute(call.schema(), "size");
  return size != nullptr && size->get(call.any_options()) == Attribute::Value();
}

void repeat_in_c(const Call& call, const Arguments& arguments, const Arrays& expected) {
  const CallInC in_c(call.schema());
  size_t bytes = 0;
  require(in_c.plan(arguments, 2, bytes) == BEVOPS_OK, "C refuses what C++ takes.");
  if (std::cmp_greater(bytes, kHostMemoryCap)) return;
  CappedAllocator allocator(kHostMemoryCap, 0x55);
  const Array workspace =
      allocator.allocate({DType::kBool, {static_cast<int64_t>(bytes)}}, nullptr);
  Arrays outputs;
  for (const Array& output : expected) outputs.push_back(allocator.allocate(output.spec, nullptr));
  bevops_status status = BEVOPS_OK;
  const int64_t allocations = testing::allocations_in(
      [&] { status = in_c.run(outputs, {workspace.as<std::byte>(), bytes}); });
  require(status == BEVOPS_OK, bevops_last_error());
  require(allocations == 0 || finds_its_size(call), "A call with memory lent allocates.");
  for (size_t i = 0; i < expected.size(); ++i)
    require(same_bits(in_c.output(i), expected[i]), "C's result is not that of C++.");
}

void refuse_in_c(const Schema& schema, const Arguments& arguments) {
  const CallInC in_c(schema);
  size_t bytes = 0;
  bevops_status status = in_c.plan(arguments, 1, bytes);
  if (status == BEVOPS_OK) status = in_c.run({}, {});
  require(status != BEVOPS_OK && status != BEVOPS_OTHER_ERROR, "C takes what C++ refuses.");
  require(std::string_view(bevops_last_error()).starts_with(schema.name), bevops_last_error());
}

// Returns whether the call ran, or was refused.
bool try_call(const Operator& op, Device device, uint64_t seed, bool verbose) {
  Dice dice(seed);
  const Arguments arguments = draw_arguments(dice, schema_of(op), device);
  const Platform platform = device.is_cpu()
                                ? Platform{dice.pick({1, 2, 3, 48}), dice.pick({16 << 10, 1 << 20}),
                                           dice.pick({8, 16, 64})}
                                : Platform{dice.pick({1, 132}), 48 << 10};
  static const std::vector<std::string> targets = vector_targets();
  if (device.is_cpu()) set_vector_target(dice.among(targets));
#ifdef BEVOPS_CUDA_ON_HOST
  cuda_on_host::state() = {
      .order = dice.pick({cuda_on_host::Order::kForward, cuda_on_host::Order::kBackward})};
#endif
  if (verbose) print(std::cerr, schema_of(op), arguments);
  try {
    const Call call(op, arguments.inputs, arguments.options);
    const auto plan = call.plan(platform);
    const Arrays outputs = run(call, *plan, std::min(platform.cores, 2), 0xFF);
    if (dice.one_in(4)) {
      require(std::ranges::equal(outputs, run(call, *plan, 1, 0x01), same_bits),
              "The result depends on old memory, or on threads.");
    }
    if (device.is_cpu() && dice.one_in(4)) repeat_in_c(call, arguments, outputs);
    return true;
  } catch (const Error& error) {
    if (verbose) std::cerr << error.what() << '\n';
    // Only an assertion about the arguments may stop a kernel.
    if (error.kind() == Error::Kind::kDevice && device != Device{} &&
        std::strstr(error.what(), "bevops: ") == nullptr)
      throw;
    if (device.is_cpu() && error.kind() != Error::Kind::kMemory && dice.one_in(4))
      refuse_in_c(schema_of(op), arguments);
    return false;
  }
}

int fuzz(std::span<char*> words) {
  if (words.size() < 3) {
    std::cerr << "usage: bevops_fuzz cpu|cuda CALLS [OPERATOR [FIRST_SEED]]\n";
    return 2;
  }
  const Device device = std::string_view(words[1]) == "cpu" ? Device{} : Device::cuda(1);
  const int64_t calls = std::stoll(words[2]);
  const int64_t first = words.size() > 4 ? std::stoll(words[4]) : 0;
  PoolExecutor(2).run(2, [](int /*worker*/) {});  // starts the thread, which allocates
  bool shallow = false;
  for (const Operator* op : operators()) {
    const std::string_view name = schema_of(*op).name;
    if (words.size() > 3 && op != &find_operator(words[3])) continue;
    int64_t ran = 0;
    for (int64_t seed = first; seed < first + calls; ++seed) {
      how_to_repeat = concat("To repeat: ", words[0], " ", words[1], " 1 ", name, " ", seed, "\n");
      alarm(kSecondsForACall);
      ran += try_call(*op, device, seed, calls == 1) ? 1 : 0;
    }
    std::cout << name << ": " << ran << " ran, " << calls - ran << " were refused\n" << std::flush;
    shallow |= ran < static_cast<int64_t>(kLeastShareRun * static_cast<double>(calls));
  }
  return shallow ? 1 : 0;
}

}  // namespace
}  // namespace bevops::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): any other exception is a finding, and aborts
int main(int count, char** words) {
  for (const int signal : {SIGABRT, SIGALRM}) std::signal(signal, bevops::fuzz::name_the_call);
  return bevops::fuzz::fuzz({words, static_cast<size_t>(count)});
}
