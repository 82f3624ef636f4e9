// Every operator.
#pragma once

#include "bevops/boxes.h"
#include "bevops/features.h"
#include "bevops/points.h"
