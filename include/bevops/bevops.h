// Every operator.
#pragma once

#include "bevops/boxes.h"
#include "bevops/layout.h"
#include "bevops/points.h"
#include "bevops/sampling.h"
#include "bevops/segments.h"
#include "bevops/voxels.h"
