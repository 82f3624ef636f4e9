#include "kernel.h"

#include <bit>

#include "core/runtime/memory.h"
#include "executor.h"
#include "stack.h"
#include "tensors.h"

namespace bevops::libtorch {
namespace {

void* current_stream(Device device) {
  if (device.is_cpu()) return nullptr;
  constexpr const char* kName = "aoti_torch_get_current_cuda_stream";
  static const auto find =
      reinterpret_cast<int32_t (*)(int32_t, void**)>(find_symbol(kName, "libtorch_cuda.so"));
  if (find == nullptr)
    throw Error(Error::Kind::kDevice,
                "tensors must be on the CPU or a CUDA device, got a ROCm one");
  void* stream = nullptr;
  check_status(find(device.index, &stream), kName);
  return stream;
}

Call read_call(const Operator& op, std::span<const Parameter> parameters, const Stack& stack) {
  const Schema& schema = schema_of(op);
  Call::Inputs inputs;
  auto options = schema.default_options;
  for (size_t i = 0; i < parameters.size(); ++i) {
    const auto [role, index, type, optional] = parameters[i];
    if (role == Parameter::Role::kInput)
      inputs.push_back(view_of(stack.tensor(i), schema, schema.inputs[index]));
    if (role != Parameter::Role::kAttribute) continue;
    const bool keeps_default =
        type == Parameter::Type::kTensor && optional && stack.tensor(i) == nullptr;
    if (keeps_default) continue;
    const auto spell = [&stack, i] { return stack.spell(i); };
    set_attribute(schema, schema.attributes[index], stack.value(i), spell, options);
  }
  return {op, inputs, options};
}

// The array that the kernel fills for a given tensor. If it has an owner, it is a temporary.
Array target_for(Tensor* tensor, const Call& call, size_t index, const Context& context) {
  const Output& output = call.schema().outputs[index];
  const ArraySpec& expected = call.outputs()[index];
  const Array given = array_of(tensor, call.schema(), output);
  const ArraySpec& spec = given.spec;
  // Any empty tensor stands for a result that a flag has switched off.
  if (expected.shape == Dims{0} && spec.elements() == 0) return {expected};
  // An image is written in its input's memory format, which the tensor need not have.
  const bool needs_copy = !output.memory_format_of.empty() && spec.strides != expected.strides &&
                          spec.shape == expected.shape && spec.dtype == expected.dtype &&
                          spec.device == expected.device;
  return needs_copy ? allocate_output(context, static_cast<int>(index), expected) : given;
}

// The outputs are the first arguments.
void fill(const Call& call, const Stack& stack, const Context& context) {
  // Nothing would tell the caller how much of them was written.
  if (call.has_data_dependent_output()) {
    fail(call.schema().name, "out needs results of a fixed size, got options with which their ",
         "size depends on the data");
  }
  Arrays targets;
  for (size_t i = 0; i < call.outputs().size(); ++i)
    targets.push_back(target_for(stack.tensor(i), call, i, context));
  call.run(targets, context);
  for (size_t i = 0; i < targets.size(); ++i) {
    if (Tensor* const temporary = TensorAllocator::tensor_of(targets[i]))
      abi().copy_into(stack.tensor(i), temporary, /*non_blocking=*/0);
  }
}

}  // namespace

void run(const Operator& op, Form form, std::span<const Parameter> parameters, Word* words) {
  const Arrays results = naming_operator(schema_of(op).name, [&] {
    const Stack stack(parameters, words);
    const Call call = read_call(op, parameters, stack);
    TorchExecutor executor(static_cast<int>(abi().threads.get<uint32_t>()));
    TensorAllocator allocator;
    const Context context{
        .executor = &executor, .allocator = &allocator, .stream = current_stream(call.device())};
    if (!form.into) return call.run(context);
    fill(call, stack, context);
    return Arrays();
  });
  // The arguments have been freed, so the results can take their places.
  for (const Array& result : results)
    *words++ =
        std::bit_cast<Word>(abi().share_tensor.get<Tensor*>(TensorAllocator::tensor_of(result)));
}

}  // namespace bevops::libtorch
