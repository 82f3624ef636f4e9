// Searching and sampling point clouds.
#pragma once

#include "bevops/farthest_point_sample.h"
#include "bevops/knn.h"
#include "bevops/radius.h"
