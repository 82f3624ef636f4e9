// Checks on the arrays of a call that hold for every operator.
#pragma once

#include "bevops/call.h"

namespace bevops {

// Sizes are not negative, and every element's byte offset fits 64 bits.
void check_layout(const Schema& schema, std::string_view name, const ArraySpec& spec);

// The device that all inputs share, CPU metadata aside.
Device common_device(const Schema& schema, const Call::Inputs& inputs);

void check_has_data(const Schema& schema, std::string_view name, const ArrayView& array);

bool has_unknown_size(const ArraySpec& spec);

// The caller's outputs are what the call or its plan's `capacity` infers, and overlap no input and
// no other output.
void check_outputs(const Call& call, const Call& capacity, const Arrays& outputs);

}  // namespace bevops
