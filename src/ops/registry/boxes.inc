// The operators on rotated boxes. A new one is a line here.
BEVOPS_OPERATOR(boxes_overlap_bev)
