// Draws any operator's arguments from its schema, so that a new operator seldom needs more.
#pragma once

#include <ostream>
#include <vector>

#include "bevops/call.h"
#include "dice.h"

namespace bevops::fuzz {

struct Arguments {
  Call::Inputs inputs;
  AnyOptions options;
  std::vector<Array> memory;
};

// Most obey the schema, so that they reach the kernels.
Arguments draw_arguments(Dice& dice, const Schema& schema, Device device);

void print(std::ostream& stream, const Schema& schema, const Arguments& arguments);

}  // namespace bevops::fuzz
