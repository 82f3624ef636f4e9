// The operators on rotated boxes. A new one is a line here.
BEVOPS_OPERATOR(boxes_overlap_bev)
BEVOPS_OPERATOR(boxes_overlap_bev_backward)
BEVOPS_OPERATOR(boxes_iou_3d)
BEVOPS_OPERATOR(boxes_iou_3d_backward)
BEVOPS_OPERATOR(nms_bev)
BEVOPS_OPERATOR(points_in_boxes)
BEVOPS_OPERATOR(points_in_boxes_all)
