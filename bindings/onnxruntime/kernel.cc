#include "kernel.h"

#include <string>
#include <utility>
#include <vector>

#include "core/fail.h"
#include "tensors.h"

namespace bevops::ort {
namespace {

std::string text_attribute(const OrtApi& api, const OrtKernelInfo& info, const char* name) {
  size_t size = 0;  // with the closing 0
  check(api, api.KernelInfoGetAttribute_string(&info, name, nullptr, &size));
  std::string text(size, '\0');
  check(api, api.KernelInfoGetAttribute_string(&info, name, text.data(), &size));
  text.pop_back();
  return text;
}

Node read_node(const OrtApi& api, const OrtKernelInfo& info) {
  // The runtime neither tells a kernel the domain's version, nor refuses a later one.
  int64_t stored = 0;
  check(api, api.KernelInfoGetAttribute_int64(&info, "version", &stored));
  if (stored != kDomainVersion) {
    fail(kDomain, "release ", version(), " reads version ", kDomainVersion,
         " of its ONNX domain, got a node of version ", stored);
  }
  return {text_attribute(api, info, "operator"), text_attribute(api, info, "inputs"),
          text_attribute(api, info, "options")};
}

class RuntimeThreads final : public Executor {
 public:
  RuntimeThreads(const OrtApi& api, const OrtKernelContext& context)
      : api_(&api), context_(&context) {}

  // The runtime does not tell the size of its pool. A worker that has no thread of its own finds
  // that the others have done its tasks.
  int threads() const override { return default_executor().threads(); }

  void run(int workers, const std::function<void(int)>& work) override {
    const auto* held = &work;
    const auto run_worker = [](void* data, size_t worker) {
      (**static_cast<decltype(held)*>(data))(static_cast<int>(worker));
    };
    check(*api_, api_->KernelContext_ParallelFor(context_, run_worker, workers, /*num_batch=*/0,
                                                 static_cast<void*>(&held)));
  }

 private:
  const OrtApi* api_;
  const OrtKernelContext* context_;
};

class RuntimeOutputs final : public Allocator {
 public:
  RuntimeOutputs(const OrtApi& api, OrtKernelContext& context, const Schema& schema)
      : api_(&api), context_(&context), schema_(&schema) {}

  Array allocate(const ArraySpec& spec, void* stream) override {
    return default_allocator().allocate(spec, stream);
  }

  Array allocate_output(int index, const ArraySpec& spec, void* stream) override {
    OrtValue* tensor = nullptr;
    check(*api_,
          api_->KernelContext_GetOutput(context_, index, spec.shape.begin(), spec.rank(), &tensor));
    if (tensor == nullptr) return allocate(spec, stream);  // the node leaves this output out

    // The runtime takes the type from the file, and has sized the tensor for it.
    const std::string_view name = schema_->outputs[index].name;
    const ArrayView view = view_of(*api_, *tensor, schema_->name, name);
    if (view.dtype != spec.dtype) {
      fail_as(Error::Kind::kType, schema_->name, name, " must be declared as ", name_of(spec.dtype),
              ", got ", name_of(view.dtype));
    }
    return {.spec = spec, .data = const_cast<void*>(view.data)};
  }

 private:
  const OrtApi* api_;
  OrtKernelContext* context_;
  const Schema* schema_;
};

}  // namespace

Kernel::Kernel(const OrtApi& api, const OrtKernelInfo& info)
    : api_(&api), node_(read_node(api, info)) {
  const Schema& schema = node_.schema();
  size_t count = 0;
  check(api, api.KernelInfo_GetInputCount(&info, &count));
  if (count != node_.input_count())
    fail(schema.name, "inputs must name the node's ", count, " inputs, got ", node_.input_count());
  check(api, api.KernelInfo_GetOutputCount(&info, &count));
  if (count > schema.outputs.size())
    fail(schema.name, "the node must have at most ", schema.outputs.size(), " outputs, got ",
         count);
}

void Kernel::run(OrtKernelContext& context) const {
  const Schema& schema = node_.schema();
  std::vector<ArrayView> given;
  given.reserve(node_.input_count());
  for (size_t i = 0; i < node_.input_count(); ++i) {
    const OrtValue* tensor = nullptr;
    check(*api_, api_->KernelContext_GetInput(&context, i, &tensor));
    if (tensor == nullptr) fail(schema.name, node_.input_name(i), " must be a tensor, got none");
    given.push_back(view_of(*api_, *tensor, schema.name, node_.input_name(i)));
  }
  RuntimeThreads threads(*api_, context);
  RuntimeOutputs outputs(*api_, context, schema);
  node_.call(given).run(Context{.executor = &threads, .allocator = &outputs});
}

}  // namespace bevops::ort
