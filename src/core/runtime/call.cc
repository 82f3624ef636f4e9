#include "bevops/call.h"

#include <algorithm>
#include <bit>

#include "core/runtime/array_checks.h"
#include "core/runtime/capacity.h"
#include "core/runtime/device.h"
#include "core/runtime/interruption.h"
#include "core/runtime/lists.h"
#include "core/runtime/memory.h"
#include "core/runtime/operator.h"
#include "core/schema/infer.h"

namespace bevops {
namespace {

constexpr int64_t kMinFastMemoryBytes = 16 << 10;

const Backend& backend_of(const Call& call) {
  runtime_of(call.device());  // throws if this build lacks it
  return call.device().is_cpu() ? call.op().cpu : call.op().cuda;
}

Platform platform_for(const Call& call, const Context& context) {
  Platform platform = Platform::of(call.device());
  if (call.device().is_cpu()) platform.cores = context.executor->threads();
  return platform;
}

void check_platform(const Schema& schema, const Platform& platform) {
  if (platform.cores >= 1 && platform.fast_memory_bytes >= kMinFastMemoryBytes &&
      platform.vector_bytes >= 8 && std::has_single_bit<unsigned>(platform.vector_bytes)) {
    return;
  }
  fail(schema.name, "platform must have at least 1 core, ", kMinFastMemoryBytes,
       " bytes of fast memory and vectors of 8, 16, 32... bytes, got ", platform.cores, ", ",
       platform.fast_memory_bytes, " and ", platform.vector_bytes);
}

void check_workspace(const Call& call, const Plan& plan, std::span<const std::byte> workspace) {
  if (workspace.empty()) return;
  if (std::cmp_less(workspace.size(), plan.workspace_bytes) ||
      reinterpret_cast<uintptr_t>(workspace.data()) % kWorkspaceAlignment != 0) {
    fail(call.schema().name, "workspace must have ", plan.workspace_bytes, " bytes aligned to ",
         kWorkspaceAlignment, ", got ", workspace.size(), " at ",
         static_cast<const void*>(workspace.data()));
  }
}

Array allocate_workspace(const Call& call, const Plan& plan, int64_t bytes,
                         const Context& context) {
  if (bytes == 0) return {};
  const ArraySpec spec(DType::kInt64, {ceil_div(bytes, sizeof(int64_t))}, {}, call.device());
  if (!call.device().is_cpu()) {
    return context.allocator == &default_allocator()
               ? runtime_of(call.device()).allocate_workspace(spec, context.stream)
               : context.allocator->allocate(spec, context.stream);
  }
  // A host workspace never reaches the caller, so it need not come from the caller's allocator.
  Array workspace = allocate_on_host(spec);
  if (!plan.sparse_workspace) advise_huge_pages(workspace.data, bytes);
  return workspace;
}

void stage_metadata(const Call& call, Plan& plan) {
  for (int i = 0; std::cmp_less(i, call.inputs().size()); ++i) {
    const auto& input = call.inputs()[i];
    if (input && input->device != call.device())
      plan.staged.push_back({i, reserve<std::byte>(plan, input->bytes()).offset, input->shape});
  }
}

template <class Use>
void with_plan(const Call& call, const Platform& platform, Use use) {
  const auto finish = [&](Plan& plan) {
    stage_metadata(call, plan);
    use(plan);
  };
  backend_of(call).with_plan(call, platform, std::cref(finish));
}

void stage_inputs(const Plan& plan, Job& job) {
  const Device device = job.call.device();
  for (const auto& [index, offset, shape] : plan.staged) {
    ArrayView copied = job.call.input(index);
    ArraySpec seen = broadcast_from(shape, copied);
    seen.device = device;
    copied.shape = shape;
    runtime_of(device).stage(copied, job.workspace + offset, job);
    job.inputs[index] = {seen, job.workspace + offset};
  }
}

void run_kernel(const Plan& plan, Job& job) {
  const int64_t bytes = plan.workspace_bytes - plan.list_bytes;
  const std::span<std::byte> lent = job.context.workspace;
  // A smaller call may choose another method, which seldom needs more than the larger one's.
  const bool fits = std::cmp_less_equal(bytes, lent.size());
  const Array own = fits ? Array{} : allocate_workspace(job.call, plan, bytes, job.context);
  job.workspace = fits ? lent.data() : own.as<std::byte>();
  ListMemory lists(job.call.device().is_cpu() ? lent.subspan(fits ? bytes : 0)
                                              : std::span<std::byte>());
  const ListMemory::Scope scope(&lists);
  const PoisonedGaps gaps(plan, job.workspace);
  stage_inputs(plan, job);
  backend_of(job.call).run(plan, job);
}

// The outputs and the workspace have been checked.
Arrays run_planned(const Call& call, const Plan& plan, Arrays& outputs, const Context& context) {
  const Schema& schema = call.schema();
  for (size_t i = 0; i < call.inputs().size(); ++i) {
    if (const auto& input = call.inputs()[i]) check_has_data(schema, schema.inputs[i].name, *input);
  }
  if (call.op().check_data != nullptr) call.op().check_data(call);

  Interruption interruption(context.poll);
  const Interruption::Scope scope(context.poll ? &interruption : nullptr);
  const bool are_lent = !outputs.empty();
  Job job{call, context, call.inputs(), std::move(outputs), are_lent};
  const auto work = [&] {
    for (int i = 0; std::cmp_less(i, call.outputs().size()); ++i) {
      if (!are_lent) job.outputs.push_back({});
      if (!has_unknown_size(call.outputs()[i])) job.place_output(i, call.outputs()[i]);
    }
    const auto is_empty = [](const ArraySpec& spec) { return spec.elements() == 0; };
    if (call.has_data_dependent_output() || !std::ranges::all_of(call.outputs(), is_empty))
      run_kernel(plan, job);
  };
  runtime_of(call.device()).on_device(call.device(), std::cref(work));
  return std::move(job.outputs);
}

}  // namespace

const Schema& schema_of(const Operator& op) { return op.schema; }

Call::Call(const Operator& op, const Inputs& inputs, const AnyOptions& options)
    : op_(&op), inputs_(inputs), options_(options) {
  naming_operator(op.schema.name, [&] {
    for (size_t i = 0; i < std::min(inputs_.size(), op.schema.inputs.size()); ++i) {
      if (const auto& input = inputs_[i]) check_layout(op.schema, op.schema.inputs[i].name, *input);
    }
    Inference<IntegerSizes, ArrayView> inference(op.schema, inputs_, options_);
    device_ = common_device(op.schema, inputs_);
    if (op.check_arguments != nullptr) op.check_arguments(*this);
    for (const Output& output : op.schema.outputs) {
      const auto [dtype, shape, channels_last] = inference.infer(output);
      outputs_.push_back({dtype, shape, dense_strides(shape, channels_last), device_});
    }
  });
}

bool Call::has_data_dependent_output() const {
  return std::ranges::any_of(outputs_, has_unknown_size);
}

std::unique_ptr<const Plan> Call::plan(const Platform& platform) const {
  return naming_operator(schema().name, [&] {
    check_platform(schema(), platform);
    std::unique_ptr<Plan> plan = backend_of(*this).plan(*this, platform);
    stage_metadata(*this, *plan);
    plan->list_bytes = device_.is_cpu() ? room_for_lists(*this, plan->split.workers) : 0;
    plan->workspace_bytes = checked_sum(plan->workspace_bytes, plan->list_bytes);
    plan->capacity = std::make_shared<const Call>(*this);
    plan->platform = platform;
    return plan;
  });
}

std::unique_ptr<const Plan> Call::plan(const Context& context) const {
  return plan(naming_operator(schema().name, [&] { return platform_for(*this, context); }));
}

Arrays Call::run(const Plan& plan, Arrays outputs, const Context& context) const {
  return naming_operator(schema().name, [&] {
    const Fit fit = fit_of(*this, *plan.capacity);
    check_workspace(*this, plan, context.workspace);
    if (!outputs.empty()) check_outputs(*this, *plan.capacity, outputs);
    if (fit == Fit::kExact) return run_planned(*this, plan, outputs, context);
    // Planned afresh, so that results have the bits of a call in one step.
    with_plan(*this, plan.platform,
              [&](const Plan& fitted) { outputs = run_planned(*this, fitted, outputs, context); });
    return std::move(outputs);
  });
}

Arrays Call::run(Arrays outputs, const Context& context) const {
  naming_operator(schema().name, [&] {
    const Platform platform = platform_for(*this, context);
    check_platform(schema(), platform);
    with_plan(*this, platform, [&](const Plan& plan) {
      check_workspace(*this, plan, context.workspace);
      if (!outputs.empty()) check_outputs(*this, *this, outputs);
      outputs = run_planned(*this, plan, outputs, context);
    });
  });
  return outputs;
}

}  // namespace bevops
