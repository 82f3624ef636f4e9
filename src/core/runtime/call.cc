#include "bevops/call.h"
#include "core/runtime/interruption.h"

#include <algorithm>
#include <bit>

#include "core/runtime/array_checks.h"
#include "core/runtime/device.h"
#include "core/runtime/memory.h"
#include "core/runtime/operator.h"
#include "core/schema/infer.h"

namespace bevops {
namespace {

constexpr int64_t kMinFastMemoryBytes = 16 << 10;

const Backend& backend_for(const Operator& op, Device device) {
  runtime_of(device);  // throws if this build lacks it
  return device.is_cpu() ? op.cpu : op.cuda;
}

bool has_unknown_size(const ArraySpec& spec) {
  return std::ranges::find(spec.shape, kUnknownSize) != spec.shape.end();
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

Array workspace_for(const Call& call, const Plan& plan, const Context& context) {
  if (plan.workspace_bytes == 0) return {};
  if (context.workspace.empty()) {
    const int64_t words = ceil_div(plan.workspace_bytes, sizeof(int64_t));
    const ArraySpec spec(DType::kInt64, {words}, {}, call.device());
    if (!call.device().is_cpu()) {
      return context.allocator == &default_allocator()
                 ? runtime_of(call.device()).allocate_workspace(spec, context.stream)
                 : allocate(context, spec);
    }
    // A host workspace never reaches the caller, so it need not come from the caller's allocator.
    return plan.sparse_workspace ? allocate_on_host(spec) : allocate(Context{}, spec);
  }
  if (std::cmp_less(context.workspace.size(), plan.workspace_bytes) ||
      reinterpret_cast<uintptr_t>(context.workspace.data()) % kWorkspaceAlignment != 0) {
    fail(call.schema().name, "workspace must have ", plan.workspace_bytes, " bytes aligned to ",
         kWorkspaceAlignment, ", got ", context.workspace.size(), " at ",
         static_cast<const void*>(context.workspace.data()));
  }
  return {.data = context.workspace.data()};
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

}  // namespace

const Schema& schema_of(const Operator& op) { return op.schema; }

Call::Call(const Operator& op, Inputs inputs, std::any options)
    : op_(&op), inputs_(std::move(inputs)), options_(std::move(options)) {
  naming_operator(op.schema.name, [&] {
    for (size_t i = 0; i < std::min(inputs_.size(), op.schema.inputs.size()); ++i) {
      if (const auto& input = inputs_[i]) check_layout(op.schema, op.schema.inputs[i].name, *input);
    }
    Inference<IntegerSizes, ArrayView> inference(op.schema, inputs_, options_);
    device_ = common_device(op.schema, inputs_);
    if (op.check_arguments != nullptr) op.check_arguments(*this);
    outputs_.reserve(op.schema.outputs.size());
    for (const Output& output : op.schema.outputs) {
      const auto [dtype, shape, channels_last] = inference.infer(output);
      outputs_.emplace_back(dtype, shape, dense_strides(shape, channels_last), device_);
    }
  });
}

bool Call::has_data_dependent_output() const {
  return std::ranges::any_of(outputs_, has_unknown_size);
}

std::unique_ptr<const Plan> Call::plan(const Platform& platform) const {
  return naming_operator(schema().name, [&] {
    check_platform(schema(), platform);
    std::unique_ptr<Plan> plan = backend_for(*op_, device_).plan(*this, platform);
    for (int i = 0; std::cmp_less(i, inputs_.size()); ++i) {
      const auto& input = inputs_[i];
      if (input && input->device != device_)
        plan->staged.push_back({i, reserve<std::byte>(*plan, input->bytes()).offset, input->shape});
    }
    plan->fingerprint = fingerprint();
    return plan;
  });
}

std::unique_ptr<const Plan> Call::plan(const Context& context) const {
  Platform platform = naming_operator(schema().name, [&] { return Platform::of(device_); });
  if (device_.is_cpu()) platform.cores = context.executor->threads();
  return plan(platform);
}

std::vector<Array> Call::run(const Plan& plan, std::vector<Array> outputs,
                             const Context& context) const {
  return naming_operator(schema().name, [&] {
    if (plan.fingerprint != fingerprint()) {
      fail(schema().name, "plan must be made for these shapes, types, strides and options");
    }
    for (size_t i = 0; i < inputs_.size(); ++i) {
      if (const auto& input = inputs_[i]) check_has_data(schema(), schema().inputs[i].name, *input);
    }
    if (!outputs.empty()) check_outputs(*this, outputs);
    if (op_->check_data != nullptr) op_->check_data(*this);

    Interruption interruption(context.poll);
    const Interruption::Scope scope(context.poll ? &interruption : nullptr);
    Job job{*this, context, inputs_, std::move(outputs)};
    runtime_of(device_).on_device(device_, [&] {
      for (size_t i = job.outputs.size(); i < outputs_.size(); ++i) {
        job.outputs.push_back(has_unknown_size(outputs_[i]) ? Array{}
                                                            : allocate(context, outputs_[i]));
      }
      const auto is_empty = [](const ArraySpec& spec) { return spec.elements() == 0; };
      if (!has_data_dependent_output() && std::ranges::all_of(outputs_, is_empty)) return;
      const Array workspace = workspace_for(*this, plan, context);
      job.workspace = workspace.as<std::byte>();
      const PoisonedGaps gaps(plan, job.workspace);
      stage_inputs(plan, job);
      backend_for(*op_, device_).run(plan, job);
    });
    return std::move(job.outputs);
  });
}

uint64_t Call::fingerprint() const {
  uint64_t hash = std::hash<const Operator*>{}(op_);
  const auto mix = [&hash](uint64_t value) {
    hash = (std::rotl(hash, 23) ^ value) * 0x9E3779B97F4A7C15;
  };
  for (const auto& input : inputs_) {
    mix(input ? 1 : 0);
    if (!input) continue;
    mix(static_cast<uint64_t>(input->dtype));
    mix(static_cast<uint64_t>(input->device.kind));
    for (const int64_t size : input->shape) mix(size);
    for (const int64_t stride : input->strides) mix(stride);
  }
  for (const Attribute& attribute : schema().attributes) {
    const Attribute::Value value = attribute.get(options_);
    mix(value.index());
    std::visit(
        [&]<class T>(const T& held) {
          if constexpr (std::is_same_v<T, Dims>) {
            for (const int64_t number : held) mix(static_cast<uint64_t>(number) + 1);
          } else {
            mix(std::hash<T>{}(held));
          }
        },
        value);
  }
  return hash;
}

}  // namespace bevops
