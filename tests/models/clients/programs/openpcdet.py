"""openpcdet.py CONFIG PART ...: one of OpenPCDet's detectors, from the folder tools/."""

import logging
import sys

import harness
import numpy as np
import torch
from pcdet.config import cfg, cfg_from_yaml_file
from pcdet.datasets import DatasetTemplate
from pcdet.models import build_network, load_data_to_gpu

CARS = np.float32([[8, 2.4, -0.9, 3.9, 1.6, 1.56, 0.05], [5, -3.5, -0.9, 3.9, 1.6, 1.56, 1.5]])
SIDE = 19.2  # of the range, in metres: whole cells of every size


def shrink(tree):
    """Fewer proposals, and no threshold, so that random scores reach the suppression."""
    limits = {"NMS_PRE_MAXSIZE": 256, "NMS_POST_MAXSIZE": 32, "ROI_PER_IMAGE": 16}
    limits |= {"NUM_KEYPOINTS": 512, "MAX_OBJ_PER_SAMPLE": 100, "SCORE_THRESH": 0.0}
    for key, value in tree.items():
        if key in limits and value is not None:
            tree[key] = [limits[key]] * len(value) if isinstance(value, list) else limits[key]
        elif key in ("sparse_shape", "output_shape", "INPUT_SHAPE"):  # DSVT's grid of 0.32 m
            value[:2] = [round(SIDE / 0.32)] * 2
        elif isinstance(value, dict):
            shrink(value)


def crop(data):
    low, high = data.POINT_CLOUD_RANGE[2], data.POINT_CLOUD_RANGE[5]
    data.POINT_CLOUD_RANGE = [0, -SIDE / 2, low, SIDE, SIDE / 2, high]
    # The first needs files, and the second could turn the cars out of the range.
    data.DATA_AUGMENTOR.DISABLE_AUG_LIST = ["gt_sampling", "random_world_flip"]
    for step in data.DATA_PROCESSOR:
        if "NUM_POINTS" in step:
            step.NUM_POINTS = {"train": 4096, "test": 4096}


def scene(columns):
    ground = np.random.uniform([0, -6.4, -1.7], [12.8, 6.4, -1.65], (3000, 3))
    x, y, z = (np.random.uniform(-0.5, 0.5, (500, 2, 3)) * CARS[:, 3:6]).transpose(2, 0, 1)
    cos, sin = np.cos(CARS[:, 6]), np.sin(CARS[:, 6])
    cars = np.stack([x * cos - y * sin, x * sin + y * cos, z], 2) + CARS[:, :3]
    xyz = np.concatenate([ground, cars.reshape(-1, 3)])
    return np.float32(np.column_stack([xyz, np.random.rand(len(xyz), columns - 3)]))


def batch_of(dataset):
    columns = len(cfg.DATA_CONFIG.POINT_FEATURE_ENCODING.src_feature_list)
    has_speed = cfg.DATA_CONFIG.get("PRED_VELOCITY", False)
    boxes, names = np.pad(CARS, [(0, 0), (0, 2 * has_speed)]), np.array(cfg.CLASS_NAMES[:1] * 2)
    scenes = [{"points": scene(columns), "gt_boxes": boxes.copy(), "gt_names": names} for _ in "ab"]
    batch = dataset.collate_batch([dataset.prepare_data(each) for each in scenes])
    load_data_to_gpu(batch)
    return batch


harness.start()
cfg_from_yaml_file(sys.argv[1], cfg)
shrink(cfg.MODEL)
crop(cfg.DATA_CONFIG)
testing, training = (
    DatasetTemplate(cfg.DATA_CONFIG, cfg.CLASS_NAMES, mode, logger=logging.getLogger())
    for mode in (False, True)
)
model = build_network(cfg.MODEL, len(cfg.CLASS_NAMES), training)
with torch.no_grad():
    predictions, _ = model.eval()(batch_of(testing))
assert len(predictions) == 2
harness.require_finite(*(each["pred_boxes"] for each in predictions))
harness.train_one_step(model, lambda: model(batch_of(training))[0]["loss"], sys.argv[2:])
