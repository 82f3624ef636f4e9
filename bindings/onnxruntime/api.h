// ONNX Runtime's C API. The runtime hands it over, so nothing links against the runtime.
#pragma once

#include <onnxruntime_c_api.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "c/status.h"

namespace bevops::ort {

// 1.17 has every function that is used, but gives a node's output the type of its only input.
inline constexpr uint32_t kApiVersion = 18;
static_assert(ORT_API_VERSION >= kApiVersion, "bevops needs the headers of ONNX Runtime 1.18+");

inline void check(const OrtApi& api, OrtStatus* status) {
  if (status == nullptr) return;
  const std::string message = api.GetErrorMessage(status);
  api.ReleaseStatus(status);
  throw std::runtime_error(message);
}

// Turns what `step` throws into a status of the runtime.
template <class Step>
OrtStatus* reporting(const OrtApi& api, Step step) noexcept {
  const bevops_status status = guarded(step);
  if (status == BEVOPS_OK) return nullptr;
  const bool is_bad_input = status == BEVOPS_VALUE_ERROR || status == BEVOPS_TYPE_ERROR;
  return api.CreateStatus(is_bad_input ? ORT_INVALID_ARGUMENT : ORT_FAIL, bevops_last_error());
}

}  // namespace bevops::ort
