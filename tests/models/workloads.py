"""Other projects' models, unmodified and with seeded random weights.

Each client is imported inside its builder, so that a process can call `install()` first.
"""

from pathlib import Path

import torch
from bevops.sweeps import read_sweep, simulate_sweep
from scenes import OBJECTS, Scene

POINTPILLARS = "pointpillars/pointpillars_hv_secfpn_8xb6-160e_kitti-3d-3class.py"
SECOND = "second/second_hv_secfpn_8xb6-80e_kitti-3d-3class.py"
FCOS3D = "fcos3d/fcos3d_r101-caffe-dcn_fpn_head-gn_8xb2-1x_nus-mono3d.py"


def load_sweep(path):
    """`[N,4]`, with no intensity."""
    xyz = torch.from_numpy(read_sweep(path) if path else simulate_sweep())
    return torch.nn.functional.pad(xyz, (0, 1))


class Workload:
    """A model and its input. `infer` and `train` return dictionaries of tensors."""

    def infer(self):
        self.model.eval()
        with torch.no_grad():
            return self.predict()

    def train(self):
        """The forward and backward passes, with the same dropout each time."""
        torch.manual_seed(0)
        self.model.train()
        self.model.zero_grad()
        loss = self.loss()
        loss.backward()
        weights = self.model.named_parameters()
        return {"loss": loss.detach()} | {k: w.grad for k, w in weights if w.grad is not None}


def packaged_configs():
    import mmdet3d

    return Path(mmdet3d.__file__).parent / ".mim/configs"


def _sections(settings):
    for value in settings.values() if isinstance(settings, dict) else settings:
        if isinstance(value, dict | list | tuple):
            yield from _sections(value)
    if isinstance(settings, dict):
        yield settings


class Mmdet3d(Workload):
    """One of mmdetection3d's packaged models. `changes` are dotted keys of its settings."""

    def __init__(self, sweep, config, scene=None, changes=None):
        from mmdet3d.registry import MODELS
        from mmengine import Config, MMLogger, init_default_scope

        MMLogger.get_current_instance().setLevel("ERROR")  # or it lists every weight
        init_default_scope("mmdet3d")
        settings = Config.fromfile(packaged_configs() / config)
        settings.merge_from_dict({f"model.{key}": value for key, value in (changes or {}).items()})
        for section in list(_sections(settings.model)):
            if "checkpoint" in (section.get("init_cfg") or {}):
                del section["init_cfg"]
            section.pop("pretrained", None)
            # Untrained scores are all low, and NMS would get nothing to do.
            if section.get("score_thr"):
                section["score_thr"] = 0
        torch.manual_seed(0)
        self.model = MODELS.build(settings.model)
        self.model.init_weights()
        self.sweep, self.scene = sweep, scene

    def batch(self):
        batch = self.scene.batch(self.sweep)
        if type(self.model).__module__.startswith("mmdet."):  # a detector for images alone
            batch["inputs"] = batch["inputs"]["img"][0][None]
        return batch

    def predict(self):
        found = self.model.test_step(self.batch())[0]
        if "pred_pts_seg" in found:
            return {"classes": found.pred_pts_seg.pts_semantic_mask}
        if "pred_instances_3d" not in found:
            return {"boxes": found.pred_instances.bboxes, "scores": found.pred_instances.scores}
        found = found.pred_instances_3d
        return {"boxes": found.bboxes_3d.tensor, "scores": found.scores_3d}

    def loss(self):
        losses = self.model(**self.model.data_preprocessor(self.batch(), True), mode="loss")
        return self.model.parse_losses(losses)[0]


class PointPillars(Mmdet3d):
    """Or any other detector for KITTI's whole sweeps."""

    def __init__(self, sweep, config=POINTPILLARS):
        super().__init__(sweep, config)

    def batch(self):
        from mmdet3d.structures import Det3DDataSample, LiDARInstance3DBoxes
        from mmengine.structures import InstanceData

        sample = Det3DDataSample(metainfo={"box_type_3d": LiDARInstance3DBoxes})
        sample.gt_instances_3d = InstanceData(
            bboxes_3d=LiDARInstance3DBoxes(OBJECTS),
            labels_3d=torch.full((len(OBJECTS),), self.model.bbox_head.num_classes - 1),
        )
        return {"inputs": {"points": [self.sweep]}, "data_samples": [sample]}


def fcos3d(sweep, image):
    """ResNet-101 with 26 deformable convolutions, and two more in its head."""
    workload = Mmdet3d(sweep, FCOS3D, Scene("Camera", 0, has_velocity=True, cameras=1, image=image))
    with torch.no_grad():
        for name, weight in workload.model.named_parameters():
            # As initialised, taps sit on whole pixels, and each block's last scale is 0.
            if "conv_offset.bias" in name or "bn3.weight" in name:
                weight += 0.3 * torch.randn_like(weight)
    return workload


class Detr(Workload):
    def __init__(self, kind, size, **settings):
        import transformers

        config = getattr(transformers, f"{kind}Config")(**settings)
        torch.manual_seed(0)
        self.model = getattr(transformers, f"{kind}ForObjectDetection")(config)
        # As initialised, samples sit on whole pixels, where the slope depends on rounding.
        with torch.no_grad():
            for name, weight in self.model.named_parameters():
                if "sampling_offsets" in name or "attention_weights" in name:
                    weight += 0.02 * torch.randn_like(weight)
        self.image = torch.randn(1, 3, *size)

    def predict(self):
        found = self.model(self.image.to(self.model.dtype))
        return {"boxes": found.pred_boxes, "logits": found.logits}

    def loss(self):
        boxes = torch.tensor([[0.3, 0.4, 0.2, 0.3], [0.7, 0.6, 0.1, 0.2]], dtype=self.model.dtype)
        labels = [{"class_labels": torch.tensor([0, 1]), "boxes": boxes}]
        return self.model(self.image.to(self.model.dtype), labels=labels).loss


def deformable_detr(size, **settings):
    from transformers import ResNetConfig

    backbone = ResNetConfig(out_features=["stage2", "stage3", "stage4"])
    return Detr("DeformableDetr", size, backbone_config=backbone, **settings)


def rt_detr(size, **settings):
    return Detr("RTDetr", size, **settings)


class PointNet(Workload):
    """Two set-abstraction levels of PointNet++, from PyTorch Geometric's parts."""

    def __init__(self, sweep, max_num_neighbors=32):
        from torch_geometric.nn import MLP, PointNetConv

        torch.manual_seed(0)
        self.model = torch.nn.ModuleList(
            PointNetConv(MLP(widths), add_self_loops=False)
            for widths in ([1 + 3, 32, 32, 64], [64 + 3, 64, 64, 128])
        )
        self.sweep, self.cap = sweep, max_num_neighbors

    def predict(self):
        from torch_geometric.nn import fps, radius

        positions, features = self.sweep[:, :3].contiguous(), self.sweep[:, 3:]
        for layer, ratio, r in zip(self.model, (1 / 32, 1 / 4), (0.8, 1.6), strict=True):
            centres = positions[fps(positions, ratio=ratio, random_start=False)]
            edges = radius(positions, centres, r, max_num_neighbors=self.cap).flip(0)
            features, positions = layer((features, None), (positions, centres), edges), centres
        return {"positions": positions, "features": features}

    def loss(self):
        return self.predict()["features"].square().mean()
