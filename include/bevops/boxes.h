// Rotated boxes.
#pragma once

#include "bevops/boxes_iou_3d.h"
#include "bevops/boxes_overlap_bev.h"
#include "bevops/nms_bev.h"
#include "bevops/points_in_boxes.h"
#include "bevops/roi_pool.h"
