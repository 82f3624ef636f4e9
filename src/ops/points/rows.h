#pragma once

#include "core/planning.h"
