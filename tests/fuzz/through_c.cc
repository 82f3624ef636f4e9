#include "through_c.h"

#include <string>

#include "core/views/dlpack.h"

namespace bevops::fuzz {

CallInC::CallInC(const Schema& schema) : schema_(schema) {
  bevops_call* call = nullptr;
  if (bevops_call_create(std::string(schema.name).c_str(), &call) != BEVOPS_OK) std::abort();
  call_.reset(call);
}

bevops_status CallInC::set_option(int index, const AnyOptions& options) const {
  const Attribute& attribute = schema_.attributes[index];
  bevops_call* const call = call_.get();
  const char* const name = bevops_call_option_name(call, index);
  return std::visit(
      [&]<class T>(const T& value) {
        if constexpr (std::is_same_v<T, std::monostate>) {
          return bevops_call_set_none(call, name);
        } else if constexpr (std::is_same_v<T, Dims>) {
          return bevops_call_set_integers(call, name, value.begin(), value.size());
        } else if constexpr (std::is_same_v<T, double>) {
          return bevops_call_set_real(call, name, value);
        } else {
          if (attribute.choices.empty()) return bevops_call_set_integer(call, name, value);
          const auto choice = static_cast<size_t>(value);
          const std::string text(choice < attribute.choices.size() ? attribute.choices[choice]
                                                                   : "?");
          return bevops_call_set_choice(call, name, text.c_str());
        }
      },
      attribute.get(options));
}

bevops_status CallInC::plan(const Arguments& arguments, int threads,
                            size_t& workspace_bytes) const {
  bevops_call* const call = call_.get();
  bevops_status status = bevops_call_set_threads(call, threads, nullptr, nullptr);
  for (int i = 0; status == BEVOPS_OK && i < std::ssize(arguments.inputs); ++i) {
    const auto& input = arguments.inputs[i];
    if (!input) continue;
    const bevops_tensor tensor = tensor_of(*input, input->data);
    status = bevops_call_set_input(call, bevops_call_input_name(call, i), &tensor);
  }
  for (int i = 0; status == BEVOPS_OK && i < std::ssize(schema_.attributes); ++i)
    status = set_option(i, arguments.options);
  return status == BEVOPS_OK ? bevops_call_plan(call, &workspace_bytes) : status;
}

bevops_status CallInC::run(const Arrays& outputs, std::span<std::byte> workspace) const {
  bevops_call* const call = call_.get();
  bevops_status status = bevops_call_set_workspace(call, workspace.data(), workspace.size());
  for (int i = 0; status == BEVOPS_OK && i < std::ssize(outputs); ++i) {
    const bevops_tensor tensor = tensor_of(outputs[i].spec, outputs[i].data);
    status = bevops_call_set_output(call, bevops_call_output_name(call, i), &tensor);
  }
  return status == BEVOPS_OK ? bevops_call_run(call) : status;
}

ArrayView CallInC::output(size_t index) const {
  const char* const name = bevops_call_output_name(call_.get(), static_cast<int32_t>(index));
  bevops_tensor tensor{};
  if (bevops_call_get_output(call_.get(), name, &tensor) != BEVOPS_OK) std::abort();
  return view_of(tensor, schema_.name, name);
}

}  // namespace bevops::fuzz
