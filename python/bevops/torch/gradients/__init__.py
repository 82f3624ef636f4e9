"""The operators' derivatives. Each is made of bevops's own operators, so it has derivatives too."""

from bevops.torch.gradients import boxes, features, points

__all__ = ["boxes", "features", "points"]
