"""Rotated boxes."""

from bevops.ops.boxes.nms import *
from bevops.ops.boxes.nms_padded import *
from bevops.ops.boxes.overlap import *
from bevops.ops.boxes.points_in_boxes import *
from bevops.ops.boxes.roi_pool import *
