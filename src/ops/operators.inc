// Every operator, as BEVOPS_OPERATOR(name). A new one is a line in its family's list.
#include "ops/boxes/operators.inc"
#include "ops/layout/operators.inc"
#include "ops/points/operators.inc"
#include "ops/sampling/operators.inc"
#include "ops/segments/operators.inc"
#include "ops/voxels/operators.inc"
