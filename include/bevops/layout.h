// Rearranging arrays.
#pragma once

#include "bevops/la_preprocess.h"
