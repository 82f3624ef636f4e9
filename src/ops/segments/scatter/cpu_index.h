// Reads the index of a CPU call.
#pragma once

#include "ops/segments/scatter/problem.h"

namespace bevops::scattering {

// Throws if it names a group that the plan does not have.
IndexVector checked_index(const GroupingPlan& plan, const Job& job);

// For a plan that has no number of groups.
void run_with_size_of_index(Job& job);

}  // namespace bevops::scattering
