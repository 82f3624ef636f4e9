// The part of PyTorch's stable C ABI that bevops uses. It is looked up in the running process, so
// nothing is built against PyTorch. torch/csrc/stable/c/shim.h and
// torch/csrc/inductor/aoti_torch/c/shim.h declare it.
#pragma once

#include <dlfcn.h>

#include <cstddef>
#include <cstdint>

#include "core/fail.h"

namespace bevops::libtorch {

struct Tensor;
struct List;
struct Text;
struct Library;

// One argument or result: a number's bits, or a pointer that its receiver must free.
using Word = uint64_t;
using Kernel = void (*)(Word* stack, uint64_t arguments, uint64_t results);

// PyTorch 2.10 added strings, lists and threads to the ABI.
inline constexpr uint64_t kAbiVersion = (uint64_t{2} << 56) | (uint64_t{10} << 48);

// As the dynamic linker would find it for `library`, which is never loaded here. Null if it is not.
inline void* find_symbol(const char* name, const char* library = "libtorch_cpu.so") {
  if (void* const global = dlsym(RTLD_DEFAULT, name)) return global;
  void* const loaded = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return loaded == nullptr ? nullptr : dlsym(loaded, name);
}

// Throws an error that says what is wrong with the process's libtorch, if the name is missing.
void* require_symbol(const char* name);

// Throws unless `status` is 0.
void check_status(int32_t status, const char* function);

template <class Signature>
class Function {
 public:
  Function(const char* name)
      : name_(name), pointer_(reinterpret_cast<Signature*>(require_symbol(name))) {}

  // Gives whatever the function does.
  template <class... Arguments>
  auto unchecked(Arguments... arguments) const {
    return pointer_(arguments...);
  }

  template <class... Arguments>
  void operator()(Arguments... arguments) const {
    check_status(pointer_(arguments...), name_);
  }

  // Of a function whose last parameter points at its answer.
  template <class Answer, class... Arguments>
  Answer get(Arguments... arguments) const {
    Answer answer{};
    (*this)(arguments..., &answer);
    return answer;
  }

 private:
  const char* name_;
  Signature* pointer_;
};

// Returns 0 on success.
template <class... Parameters>
using Fallible = Function<int32_t(Parameters...)>;

struct Abi {
  Fallible<const char*, const char*, uint32_t, Library**> claim_namespace =
      "aoti_torch_library_init_def";
  Fallible<const char*, const char*, const char*, uint32_t, Library**> open_backend =
      "aoti_torch_library_init_impl";
  Fallible<Library*, const char*> define = "aoti_torch_library_def";
  Fallible<Library*, const char*, Kernel, uint64_t> implement = "torch_library_impl";
  Fallible<Library*> delete_library = "aoti_torch_delete_library_object";

  Fallible<Tensor*, bool*> is_defined = "aoti_torch_is_defined";
  Fallible<Tensor*, int32_t*> dtype = "aoti_torch_get_dtype";
  Fallible<Tensor*, int32_t*> device_type = "aoti_torch_get_device_type";
  Fallible<Tensor*, int32_t*> device_index = "aoti_torch_get_device_index";
  Fallible<Tensor*, int64_t*> rank = "aoti_torch_get_dim";
  Fallible<Tensor*, int64_t*> elements = "aoti_torch_get_numel";
  Fallible<Tensor*, int64_t**> sizes = "aoti_torch_get_sizes";
  Fallible<Tensor*, int64_t**> strides = "aoti_torch_get_strides";
  Fallible<Tensor*, const void**> const_data = "torch_get_const_data_ptr";
  Fallible<Tensor*, void**> mutable_data = "torch_get_mutable_data_ptr";
  Fallible<Tensor*, double*> only_number = "aoti_torch_item_float64";
  Fallible<int64_t, const int64_t*, const int64_t*, int32_t, int32_t, int32_t, Tensor**> empty =
      "aoti_torch_empty_strided";
  Fallible<Tensor*, Tensor*, int32_t> copy_into = "aoti_torch_copy_";
  Fallible<Tensor*, Tensor**> share_tensor = "aoti_torch_new_tensor_handle";
  Fallible<Tensor*> delete_tensor = "aoti_torch_delete_tensor_object";
  int32_t cpu = Function<int32_t()>("aoti_torch_device_type_cpu").unchecked();
  int32_t cuda = Function<int32_t()>("aoti_torch_device_type_cuda").unchecked();

  Fallible<List*, size_t*> list_size = "torch_list_size";
  Fallible<List*, size_t, Word*> list_item = "torch_list_get_item";
  Fallible<List*> delete_list = "torch_delete_list";
  Fallible<Text*, size_t*> text_size = "torch_string_length";
  Fallible<Text*, const char**> characters = "torch_string_c_str";
  Fallible<Text*> delete_text = "torch_delete_string";
  // Frees the word that an optional points at. Before 2.13 that is left to the process's operator
  // delete, which need not be this library's.
  Function<void(Word*)> delete_optional =
      find_symbol("torch_delete_stable_ivalue") ? "torch_delete_stable_ivalue" : "_ZdlPv";

  Fallible<uint32_t*> threads = "torch_get_num_threads";
  // Throws a c10::Error unless its first argument is true.
  Function<void(bool, const char*, const char*, uint32_t, const char*)> check = "aoti_torch_check";
};

// Throws if the process has no libtorch yet, or too old a one. A later call looks again.
const Abi& abi();

}  // namespace bevops::libtorch
