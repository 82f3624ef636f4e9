// The operators on point clouds.
#pragma once

#include "bevops/radius.h"
