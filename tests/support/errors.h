#pragma once

#include <gmock/gmock.h>

#include "bevops/error.h"

namespace bevops::testing {

template <class Action>
void expect_error(Error::Kind kind, const std::string& part, Action action) {
  try {
    action();
    ADD_FAILURE() << "nothing was thrown for: " << part;
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), kind) << error.what();
    EXPECT_THAT(error.what(), ::testing::HasSubstr(part));
  }
}

}  // namespace bevops::testing
