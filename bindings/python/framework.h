// What the binding needs of an array library.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "bevops/call.h"
#include "core/fail.h"
#include "core/views/dlpack.h"

namespace bevops::python {

namespace nb = nanobind;

// Names an argument in messages.
struct Argument {
  std::string_view op;
  std::string_view name;
};

[[noreturn]] inline void fail_unsupported_type(Argument argument, std::string_view given) {
  const auto& inputs = schema_of(find_operator(argument.op)).inputs;
  const auto input = std::ranges::find(inputs, argument.name, &Input::name);
  fail_as(Error::Kind::kType, argument.op, argument.name, " must be ",
          input == inputs.end() ? "of the result's type" : join(input->types, " or ", name_of),
          ", got ", given);
}

[[noreturn]] inline void fail_rank(Argument argument, size_t rank) {
  fail(argument.op, argument.name, " must have at most ", kMaxRank, " axes, got ", rank);
}

// `tensor` describes `array`.
inline ArrayView view_of_shared(nb::handle array, const bevops_tensor& tensor, Argument argument) {
  if (!dtype_from(tensor.dtype) && nb::hasattr(array, "dtype")) {
    const nb::object dtype = array.attr("dtype");
    fail_unsupported_type(argument, nb::str(dtype).c_str());
  }
  return view_of(tensor, argument.op, argument.name);
}

// An array's memory, which is valid while `keeper` lives.
struct Borrowed {
  ArrayView view;
  nb::object keeper;
};

struct Allocated {
  nb::object object;
  void* data = nullptr;
};

// Every function is called with the GIL held.
class Framework {
 public:
  enum class Access : uint8_t { kRead, kMetadata, kWrite };

  virtual ~Framework() = default;

  virtual Borrowed borrow(nb::handle array, Argument argument, Access access) const = 0;
  // `like` is one of the call's arrays.
  virtual Allocated allocate(const ArraySpec& spec, nb::handle like) const = 0;
  // Calls run(context) with the library's threads and stream.
  virtual void with_context(Device device, const std::function<void(Context)>& run) const = 0;
  // What the caller gets for an object of `allocate`, once it is filled.
  virtual nb::object finished(nb::handle allocated) const { return nb::borrow(allocated); }
  virtual bool wants_determinism() const { return false; }
};

const Framework& numpy();
const Framework& torch();

inline nb::tuple to_tuple(const Dims& dims) {
  nb::list list;
  for (const int64_t value : dims) list.append(value);
  return nb::tuple(list);
}

inline nb::str to_str(std::string_view text) { return nb::str(text.data(), text.size()); }

inline std::string class_name(nb::handle object) { return nb::inst_name(object).c_str(); }

// Python objects that are looked up once and never released. A static's own lock is no use here,
// since an import may hand the GIL to a thread that then waits for that lock.
template <class Objects>
const Objects& looked_up() {
  static const Objects* objects = nullptr;
  if (objects == nullptr) objects = new Objects;
  return *objects;
}

}  // namespace bevops::python
