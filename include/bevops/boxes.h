// The operators on rotated boxes.
#pragma once

#include "bevops/boxes_overlap_bev.h"
