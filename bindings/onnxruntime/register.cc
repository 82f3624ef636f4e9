// The entry that ONNX Runtime looks for in a library of custom operators.
#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "bevops/c_api.h"
#include "kernel.h"

namespace bevops::ort {
namespace {

// A node's type is also the name of its form in standard operators, so calls of one operator with
// different forms need different types. A node with a higher number runs in that form.
constexpr int kVariants = 256;

// All types are alike, since a node's attributes say what it is. With variadic inputs and outputs
// of any types, the runtime infers nothing and believes the file's types and shapes.
struct NodeType : OrtCustomOp {
  explicit NodeType(std::string type_name) : OrtCustomOp{}, name(std::move(type_name)) {
    version = kApiVersion;
    GetName = [](const OrtCustomOp* op) { return static_cast<const NodeType*>(op)->name.c_str(); };
    GetExecutionProviderType = [](const OrtCustomOp*) -> const char* { return nullptr; };  // CPU
    GetInputMemoryType = [](const OrtCustomOp*, size_t) { return OrtMemTypeDefault; };
    GetInputTypeCount = GetOutputTypeCount = [](const OrtCustomOp*) -> size_t { return 1; };
    GetInputType = GetOutputType = [](const OrtCustomOp*, size_t) {
      return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
    };
    GetInputCharacteristic =
        GetOutputCharacteristic = [](const OrtCustomOp*, size_t) { return INPUT_OUTPUT_VARIADIC; };
    GetVariadicInputMinArity = GetVariadicOutputMinArity = [](const OrtCustomOp*) { return 1; };
    GetVariadicInputHomogeneity =
        GetVariadicOutputHomogeneity = [](const OrtCustomOp*) { return 0; };

    CreateKernelV2 = [](const OrtCustomOp*, const OrtApi* api, const OrtKernelInfo* info,
                        void** kernel) {
      return reporting(*api, [&] { *kernel = new Kernel(*api, *info); });
    };
    KernelComputeV2 = [](void* held, OrtKernelContext* context) {
      const Kernel& kernel = *static_cast<const Kernel*>(held);
      return reporting(kernel.api(), [&] { kernel.run(*context); });
    };
    KernelDestroy = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  }

  std::string name;
};

// Never destroyed: sessions point into it, and may end after this library's destructors have run.
class Domains {
 public:
  Domains() {
    for (const Operator* op : operators()) types_.emplace_back(std::string(schema_of(*op).name));
    for (int i = 1; i <= kVariants; ++i) types_.emplace_back("variant_" + std::to_string(i));
  }

  // A process may hold several copies of the runtime.
  OrtCustomOpDomain* of(const OrtApi& api) {
    const std::scoped_lock lock(mutex_);
    if (const auto found = domains_.find(&api); found != domains_.end()) return found->second;
    OrtCustomOpDomain* domain = nullptr;
    check(api, api.CreateCustomOpDomain(kDomain, &domain));
    for (const NodeType& type : types_) check(api, api.CustomOpDomain_Add(domain, &type));
    return domains_[&api] = domain;
  }

 private:
  std::deque<NodeType> types_;
  std::mutex mutex_;
  std::map<const OrtApi*, OrtCustomOpDomain*> domains_;
};

}  // namespace
}  // namespace bevops::ort

// NOLINTNEXTLINE(readability-identifier-naming): the runtime chose the name
extern "C" BEVOPS_EXPORT OrtStatus* ORT_API_CALL RegisterCustomOps(OrtSessionOptions* options,
                                                                   const OrtApiBase* base) {
  using namespace bevops::ort;
  const OrtApi* api = base->GetApi(kApiVersion);
  if (api == nullptr)
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "bevops needs ONNX Runtime 1.18 or later");
  return reporting(*api, [&] {
    static auto* const domains = new Domains;
    check(*api, api->AddCustomOpDomain(options, domains->of(*api)));
  });
}
