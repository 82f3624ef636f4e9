#include "c/status.h"

#include <array>
#include <new>
#include <string_view>

#include "bevops/error.h"

namespace bevops {
namespace {

// In place, so that a lack of memory can be reported too.
thread_local std::array<char, 2048> last_error{};

bevops_status report(bevops_status status, std::string_view message) {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = 0;
  return status;
}

bevops_status status_of(Error::Kind kind) {
  switch (kind) {
    case Error::Kind::kValue: return BEVOPS_VALUE_ERROR;
    case Error::Kind::kType: return BEVOPS_TYPE_ERROR;
    case Error::Kind::kMemory: return BEVOPS_MEMORY_ERROR;
    default: return BEVOPS_DEVICE_ERROR;
  }
}

}  // namespace

bevops_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return report(status_of(error.kind()), error.what());
  } catch (const std::bad_alloc&) {
    return report(BEVOPS_MEMORY_ERROR, "bevops: out of memory");
  } catch (const std::exception& error) {
    return report(BEVOPS_OTHER_ERROR, error.what());
  } catch (...) {
    return report(BEVOPS_OTHER_ERROR, "bevops: an exception of unknown type");
  }
}

}  // namespace bevops

const char* bevops_last_error() { return bevops::last_error.data(); }
