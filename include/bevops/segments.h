// Sums over groups of rows.
#pragma once

#include "bevops/bev_pool.h"
#include "bevops/scatter.h"
