// Every operator, as BEVOPS_OPERATOR(name).
#include "ops/registry/boxes.inc"
#include "ops/registry/features.inc"
#include "ops/registry/points.inc"
