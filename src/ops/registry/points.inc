// The operators on point clouds. A new one is a line here.
BEVOPS_OPERATOR(radius)
BEVOPS_OPERATOR(radius_padded)
