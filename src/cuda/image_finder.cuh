// Images, in the form that a kernel finds one of them most quickly.
#pragma once

#include "core/views/matrix.h"
#include "cuda/divisor.cuh"

namespace bevops::gpu {

template <class Byte>
class BasicImageFinder {
 public:
  template <class Given>
  BasicImageFinder(const BasicImages<Given>& images)
      : first_(images.first),
        inner_(images.inner_size),
        outer_bytes_(bytes_of(images.outer_stride)),
        inner_bytes_(bytes_of(images.inner_stride)) {}

  BEVOPS_LANEWISE BasicMatrix<Byte> operator[](int64_t image) const {
    const auto [outer, inner] = inner_.divide(image);
    BasicMatrix<Byte> matrix = first_;
    matrix.data += (outer * outer_bytes_) + (inner * inner_bytes_);
    return matrix;
  }

 private:
  // An axis of one element may have any stride, so this may wrap.
  int64_t bytes_of(int64_t stride) const {
    return static_cast<int64_t>(static_cast<uint64_t>(stride) * size_of(first_.dtype));
  }

  BasicMatrix<Byte> first_;
  Divisor inner_;
  int64_t outer_bytes_, inner_bytes_;
};

using ConstImageFinder = BasicImageFinder<const std::byte>;
using ImageFinder = BasicImageFinder<std::byte>;

}  // namespace bevops::gpu
