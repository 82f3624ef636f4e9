// Defines `torch.ops.bevops` in whatever libtorch the process has loaded.
#include <array>
#include <memory>
#include <ranges>

#include "abi.h"
#include "bevops/c_api.h"
#include "c/status.h"
#include "kernel.h"
#include "ops/registry.h"

namespace bevops::libtorch {
namespace {

constexpr const char* kNamespace = "bevops";
// libtorch quotes this as the place of the definitions, to whoever defines them again.
constexpr const char* kOrigin = "bevops_register_with_libtorch()";

using Declaration = const Operator& (*)();

// libtorch passes a kernel no context, so each operator and form has a function of its own.
template <Declaration kDeclaration, Form kForm>
void kernel(Word* words, uint64_t /*arguments*/, uint64_t /*results*/) {
  const bevops_status status = guarded([words] {
    static const auto parameters = parameters_of(schema_of(kDeclaration()), kForm);
    run(kDeclaration(), kForm, parameters, words);
  });
  // This library may have a C++ runtime of its own, so its exceptions stay inside it. libtorch
  // throws one that its callers know, through a frame that has nothing left to destroy.
  if (status != BEVOPS_OK)
    abi().check.unchecked(false, kNamespace, kOrigin, 0, bevops_last_error());
}

struct Entry {
  Declaration declaration;
  Form form;
  Kernel kernel;
};

template <Declaration kDeclaration, Form kForm>
constexpr Entry kEntry{kDeclaration, kForm, kernel<kDeclaration, kForm>};

template <Declaration kDeclaration>
constexpr std::array kForms = {kEntry<kDeclaration, Form{}>,
                               kEntry<kDeclaration, Form{.by_tensors = true}>,
                               kEntry<kDeclaration, Form{.into = true}>,
                               kEntry<kDeclaration, Form{.by_tensors = true, .into = true}>};

constexpr std::array kOperators = {
#define BEVOPS_OPERATOR(name) kForms<name##_operator>,
#include "ops/operators.inc"
#undef BEVOPS_OPERATOR
};

// What was registered through a library goes with it, so a failure leaves nothing half defined.
struct Unregister {
  void operator()(Library* library) const { abi().delete_library.unchecked(library); }
};
using Registrations = std::unique_ptr<Library, Unregister>;

Registrations open_backend(const char* key) {
  return Registrations(abi().open_backend.get<Library*>(kNamespace, key, kOrigin, 0));
}

void define_operators() {
  Library* claimed = nullptr;
  // A namespace has one owner. If bevops.torch or another copy of this library is that, the
  // operators are there already.
  if (abi().claim_namespace.unchecked(kNamespace, kOrigin, 0, &claimed) != 0) return;
  Registrations definitions(claimed);
  std::array backends = {open_backend("CPU"), open_backend("CUDA")};
  for (const auto& [declaration, form, kernel] : std::views::join(kOperators)) {
    const Schema& schema = schema_of(declaration());
    const std::optional<std::string> signature = signature_of(schema, form);
    if (!signature) continue;
    abi().define(definitions.get(), signature->c_str());
    for (const Registrations& backend : backends)
      abi().implement(backend.get(), name_in_torch(schema, form).c_str(), kernel, kAbiVersion);
  }
  // They last as long as the process, since its threads may call them to the end.
  std::ignore = definitions.release();
  for (Registrations& backend : backends) std::ignore = backend.release();
}

}  // namespace
}  // namespace bevops::libtorch

extern "C" BEVOPS_EXPORT bevops_status bevops_register_with_libtorch() {
  return bevops::guarded([] {
    // Other threads wait for the first, and a failure is tried again by the next call.
    [[maybe_unused]] static const bool defined = (bevops::libtorch::define_operators(), true);
  });
}
