#include "c/kept_call.h"

#include <algorithm>

#include "core/fail.h"
#include "core/views/dlpack.h"

namespace bevops {
namespace {

template <class Entry>
size_t find_named(const Schema& schema, const std::vector<Entry>& entries, std::string_view role,
                  std::string_view name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found != entries.end()) return found - entries.begin();
  fail(schema.name, role, " must be one of [", join(entries, ", ", std::mem_fn(&Entry::name)),
       "], got ", name);
}

std::string spelled(const Given& value) {
  return std::visit(
      []<class T>(const T& held) -> std::string {
        if constexpr (std::is_same_v<T, Dims>) {
          return to_string(held);
        } else if constexpr (std::is_empty_v<T>) {
          return "none";
        } else {
          return concat(held);
        }
      },
      value);
}

}  // namespace

void CallbackExecutor::set(int threads, bevops_executor executor, void* user) {
  pool_.set_threads(threads);
  executor_ = executor;
  user_ = user;
}

void CallbackExecutor::run(int workers, const std::function<void(int)>& work) {
  if (executor_ == nullptr) return pool_.run(workers, work);
  using Work = std::function<void(int)>;
  const auto run_one = [](int32_t worker, void* task) {
    (*static_cast<const Work*>(task))(worker);
  };
  executor_(user_, workers, run_one, const_cast<Work*>(&work));
}

KeptCall::KeptCall(const Operator& op)
    : op_(op), schema_text_(to_string(schema())), options_(schema().default_options) {
  while (inputs_.size() < schema().inputs.size()) inputs_.push_back({});
  while (lent_.size() < schema().outputs.size()) lent_.push_back({});
  for (const Attribute& attribute : schema().attributes) {
    if (attribute.required) unset_options_.push_back(attribute.name);
  }
}

void KeptCall::set_input(std::string_view name, const bevops_tensor* tensor) {
  auto& input = inputs_[find_named(schema(), schema().inputs, "input", name)];
  input = tensor != nullptr ? std::optional(view_of(*tensor, schema().name, name)) : std::nullopt;
}

void KeptCall::set_option(std::string_view name, const Given& value) {
  const auto& attributes = schema().attributes;
  set_attribute(
      schema(), attributes[find_named(schema(), attributes, "option", name)], value,
      [&value] { return spelled(value); }, options_);
  std::erase(unset_options_, name);
}

void KeptCall::set_output(std::string_view name, const bevops_tensor* tensor) {
  auto& lent = lent_[find_named(schema(), schema().outputs, "output", name)];
  if (tensor == nullptr) return lent.reset();
  const ArrayView view = view_of(*tensor, schema().name, name);
  lent = Array{static_cast<const ArraySpec&>(view), const_cast<void*>(view.data)};
}

const Plan& KeptCall::plan() {
  const Call call = checked_call();
  plan_ = call.plan(context_);
  results_ = {};
  for (const ArraySpec& spec : call.outputs()) results_.push_back({spec});
  return *plan_;
}

void KeptCall::run() {
  // Kept until the end, since an input may be the last result.
  const Arrays before = std::exchange(results_, {});
  const Call call = checked_call();
  results_ =
      plan_ ? call.run(*plan_, lent_outputs(), context_) : call.run(lent_outputs(), context_);
}

bevops_tensor KeptCall::output(std::string_view name) const {
  const size_t index = find_named(schema(), schema().outputs, "output", name);
  if (results_.empty())
    fail(schema().name, name, " exists only once a plan or a run has succeeded");
  return tensor_of(results_[index].spec, results_[index].data);
}

Call KeptCall::checked_call() const {
  if (!unset_options_.empty())
    fail_as(Error::Kind::kType, schema().name, unset_options_.front(), " must be given, got none");
  return {op_, inputs_, options_};
}

Arrays KeptCall::lent_outputs() const {
  Arrays outputs;
  for (const auto& lent : lent_) {
    if (lent) outputs.push_back(*lent);
  }
  return outputs;
}

}  // namespace bevops
