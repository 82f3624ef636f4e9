#include "bevops/c_api.h"

#include <utility>

#include "c/kept_call.h"
#include "c/status.h"
#include "core/fail.h"

// NOLINTNEXTLINE(readability-identifier-naming)
struct bevops_call : bevops::KeptCall {
  using KeptCall::KeptCall;
};

namespace {

using bevops::guarded;

template <class T>
T* present(T* pointer, std::string_view what) {
  if (pointer == nullptr) bevops::fail("bevops", what, " must be given, got a null pointer");
  return pointer;
}

// A schema's names are string literals, and so end in a 0.
template <class Entry>
const char* name_at(const bevops_call* call, std::vector<Entry> bevops::Schema::* list,
                    int32_t index) {
  if (call == nullptr || index < 0 || index >= std::ssize(call->schema().*list)) return nullptr;
  return (call->schema().*list)[index]
      .name.data();  // NOLINT(bugprone-suspicious-stringview-data-usage)
}

template <class Read>
bevops_status set_option(bevops_call* call, const char* name, Read read) {
  return guarded([&] {
    present(name, "name");
    present(call, "call")->set_option(name, read());
  });
}

}  // namespace

const char* bevops_version() {
  return bevops::version().data();
}  // NOLINT(bugprone-suspicious-stringview-data-usage)

const char* bevops_operator_name(int32_t index) {
  const char* name = nullptr;
  guarded([&] {
    const auto all = bevops::operators();
    if (index >= 0 && index < std::ssize(all)) name = schema_of(*all[index]).name.data();
  });
  return name;
}

bevops_status bevops_call_create(const char* operator_name, bevops_call** call) {
  return guarded([&] {
    *present(call, "call") = nullptr;
    *call = new bevops_call(bevops::find_operator(present(operator_name, "operator")));
  });
}

void bevops_call_destroy(bevops_call* call) { delete call; }

const char* bevops_call_schema(const bevops_call* call) {
  return call != nullptr ? call->schema_text().c_str() : nullptr;
}

const char* bevops_call_input_name(const bevops_call* call, int32_t index) {
  return name_at(call, &bevops::Schema::inputs, index);
}

const char* bevops_call_option_name(const bevops_call* call, int32_t index) {
  return name_at(call, &bevops::Schema::attributes, index);
}

const char* bevops_call_output_name(const bevops_call* call, int32_t index) {
  return name_at(call, &bevops::Schema::outputs, index);
}

bevops_status bevops_call_set_input(bevops_call* call, const char* name,
                                    const bevops_tensor* tensor) {
  return guarded([&] { present(call, "call")->set_input(present(name, "name"), tensor); });
}

bevops_status bevops_call_set_integer(bevops_call* call, const char* name, int64_t value) {
  return set_option(call, name, [=] { return value; });
}

bevops_status bevops_call_set_real(bevops_call* call, const char* name, double value) {
  return set_option(call, name, [=] { return value; });
}

bevops_status bevops_call_set_choice(bevops_call* call, const char* name, const char* choice) {
  return set_option(call, name, [=] { return std::string_view(present(choice, "choice")); });
}

bevops_status bevops_call_set_integers(bevops_call* call, const char* name, const int64_t* values,
                                       int32_t count) {
  return set_option(call, name, [=] {
    if (count < 0 || count > bevops::kMaxRank) {
      bevops::fail(call->schema().name, name, " must have at most ", bevops::kMaxRank,
                   " numbers, got ", count);
    }
    bevops::Dims list;
    for (int32_t i = 0; i < count; ++i) list.push_back(present(values, "values")[i]);
    return list;
  });
}

bevops_status bevops_call_set_none(bevops_call* call, const char* name) {
  return set_option(call, name, [] { return std::monostate(); });
}

bevops_status bevops_call_plan(bevops_call* call, size_t* workspace_bytes) {
  return guarded([&] {
    const bevops::Plan& plan = present(call, "call")->plan();
    if (workspace_bytes != nullptr) *workspace_bytes = plan.workspace_bytes;
  });
}

bevops_status bevops_call_set_output(bevops_call* call, const char* name,
                                     const bevops_tensor* tensor) {
  return guarded([&] { present(call, "call")->set_output(present(name, "name"), tensor); });
}

bevops_status bevops_call_set_workspace(bevops_call* call, void* data, size_t bytes) {
  return guarded([&] {
    if (bytes > 0) present(data, "workspace");
    present(call, "call")->set_workspace({static_cast<std::byte*>(data), bytes});
  });
}

bevops_status bevops_call_set_stream(bevops_call* call, void* stream) {
  return guarded([&] { present(call, "call")->set_stream(stream); });
}

bevops_status bevops_call_set_threads(bevops_call* call, int32_t threads, bevops_executor executor,
                                      void* user) {
  return guarded([&] { present(call, "call")->executor().set(threads, executor, user); });
}

bevops_status bevops_call_run(bevops_call* call) {
  return guarded([&] { present(call, "call")->run(); });
}

bevops_status bevops_call_get_output(const bevops_call* call, const char* name,
                                     bevops_tensor* tensor) {
  return guarded(
      [&] { *present(tensor, "tensor") = present(call, "call")->output(present(name, "name")); });
}
