"""Derivatives of the box operators."""

from bevops.torch.gradients.formula import first_derivative_only, without_derivative

_FLAGS = {"boxes_a": "a_grad", "boxes_b": "b_grad"}

first_derivative_only("boxes_overlap_bev", _FLAGS)
first_derivative_only("boxes_iou_3d", _FLAGS)
without_derivative("nms_bev", "points_in_boxes", "points_in_boxes_all")
