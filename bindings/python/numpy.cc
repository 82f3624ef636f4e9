// NumPy arrays, through the buffer protocol.
#include <memory>
#include <optional>

#include "core/arithmetic.h"
#include "core/fail.h"
#include "core/runtime/memory.h"
#include "framework.h"

namespace bevops::python {
namespace {

constexpr int64_t kBytesWorthAligning = 16 << 10;

struct NumpyObjects {
  nb::module_ module = nb::module_::import_("numpy");
  nb::object ndarray = module.attr("ndarray");
  nb::object empty = module.attr("empty");
  nb::object byte = module.attr("dtype")("uint8");
};

class Buffer {
 public:
  explicit Buffer(nb::handle array, int request = PyBUF_RECORDS_RO)
      : valid_(PyObject_GetBuffer(array.ptr(), &buffer_, request) == 0) {
    if (!valid_) PyErr_Clear();
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() {
    if (valid_) PyBuffer_Release(&buffer_);
  }

  const Py_buffer* operator->() const { return &buffer_; }

  // NumPy prefixes the format of an array that is misaligned or has foreign byte order.
  std::optional<DType> native_type() const {
    const std::string_view format = valid_ ? buffer_.format : "";
    if (format == "f") return DType::kFloat32;
    if (format == "d") return DType::kFloat64;
    if (format == "e") return DType::kFloat16;
    if (format != "i" && format != "l" && format != "q") return std::nullopt;
    return buffer_.itemsize == 4 ? DType::kInt32 : DType::kInt64;
  }

 private:
  Py_buffer buffer_{};
  bool valid_;
};

Borrowed view_of(nb::handle array, const Buffer& buffer, DType dtype, Argument argument,
                 Framework::Access access) {
  if (buffer->ndim > kMaxRank) fail_rank(argument, buffer->ndim);
  if (access == Framework::Access::kWrite && buffer->readonly != 0) {
    fail(argument.op, argument.name, " must be writeable, got a read-only array");
  }
  Borrowed result{{ArraySpec(), buffer->buf}, nb::borrow(array)};
  result.view.dtype = dtype;
  for (int axis = 0; axis < buffer->ndim; ++axis) {
    result.view.shape.push_back(buffer->shape[axis]);
    result.view.strides.push_back(buffer->strides[axis] / buffer->itemsize);
  }
  return result;
}

class Numpy final : public Framework {
 public:
  Borrowed borrow(nb::handle array, Argument argument, Access access) const override {
    const auto& numpy = looked_up<NumpyObjects>();
    if (!nb::isinstance(array, numpy.ndarray)) {
      if (access == Access::kMetadata)
        return borrow(as_indices(array, argument), argument, Access::kRead);
      fail_as(Error::Kind::kType, argument.op, argument.name,
              " must be a NumPy array, or a tensor or DLPack array if all arrays are, got ",
              class_name(array));
    }
    if (const Buffer buffer(array); const auto dtype = buffer.native_type()) {
      return view_of(array, buffer, *dtype, argument, access);
    }

    const nb::str name(array.attr("dtype").attr("name"));
    const std::optional<DType> dtype = dtype_named(name.c_str());
    if (!dtype) fail_unsupported_type(argument, name.c_str());
    // The buffer protocol has no bfloat16, and kernels cannot read misaligned or swapped numbers.
    const nb::object plain = as_plain(array, name);
    if (access == Access::kWrite && !plain.is(array)) {
      fail(argument.op, argument.name,
           " must be aligned and in native byte order, got one that is not");
    }
    const nb::object bits = plain.attr("view")(concat("u", size_of(*dtype)).c_str());
    return view_of(bits, Buffer(bits), *dtype, argument, access);
  }

  Allocated allocate(const ArraySpec& spec, nb::handle /*like*/) const override {
    const auto& numpy = looked_up<NumpyObjects>();
    if (spec.dtype == DType::kBFloat16 &&
        !numpy.module.attr("sctypeDict").attr("get")("bfloat16").is_type()) {
      throw Error(Error::Kind::kType, "NumPy has no bfloat16 until you import ml_dtypes");
    }
    Dims byte_strides;
    for (const int64_t stride : spec.strides)
      byte_strides.push_back(checked_product(stride, size_of(spec.dtype)));
    const auto make = [&](nb::handle memory, int64_t offset) {
      return numpy.ndarray(to_tuple(spec.shape), to_str(name_of(spec.dtype)), memory, offset,
                           to_tuple(byte_strides));
    };
    if (spec.elements() > 0 && spec.bytes() < kBytesWorthAligning) {
      const nb::object array = make(nb::none(), 0);
      return {array, Buffer(array, PyBUF_STRIDES)->buf};
    }

    // A view into a slightly larger array, since NumPy does not align to cache lines.
    auto room = static_cast<size_t>(checked_sum(spec.bytes(), kCacheLineBytes));
    nb::object memory;
    try {
      memory = numpy.empty(room, numpy.byte);
    } catch (const nb::python_error& error) {
      if (error.matches(PyExc_MemoryError)) fail_to_allocate(spec);
      throw;
    }
    void* const start = Buffer(memory)->buf;
    void* data = start;
    std::align(kCacheLineBytes, spec.bytes(), data, room);
    return {make(memory, static_cast<char*>(data) - static_cast<char*>(start)), data};
  }

  void with_context(Device /*device*/, const std::function<void(Context)>& run) const override {
    run({});
  }

 private:
  // The array itself if it is aligned and in native byte order. A copy holds no repeats.
  static nb::object as_plain(nb::handle array, const nb::str& dtype) {
    if (nb::cast<bool>(array.attr("flags").attr("aligned")) &&
        nb::cast<bool>(array.attr("dtype").attr("isnative"))) {
      return nb::borrow(array);
    }
    nb::list once;
    for (const nb::handle stride : nb::tuple(array.attr("strides")))
      once.append(nb::slice(nb::none(),
                            nb::cast<int64_t>(stride) == 0 ? nb::object(nb::int_(1)) : nb::none(),
                            nb::none()));
    const nb::module_& numpy = looked_up<NumpyObjects>().module;
    const nb::object copy = numpy.attr("array")(array[nb::tuple(once)], dtype);
    return numpy.attr("broadcast_to")(copy, array.attr("shape"));
  }

  static nb::object as_indices(nb::handle sequence, Argument argument) {
    try {
      const nb::object array = looked_up<NumpyObjects>().module.attr("asarray")(sequence);
      // An empty list would be float64.
      return nb::cast<int64_t>(array.attr("size")) == 0 ? array.attr("astype")("int64") : array;
    } catch (const nb::python_error&) {
      fail(argument.op, argument.name, " must be an array or an even list of integers, got ",
           nb::repr(sequence).c_str());
    }
  }
};

}  // namespace

const Framework& numpy() {
  static const Numpy framework;
  return framework;
}

}  // namespace bevops::python
