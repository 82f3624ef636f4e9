"""mmcv's searches in batches of points. Their int32 indices count from each scene's start."""

import torch
from torch import Tensor
from torch.nn.functional import pad

import bevops
from bevops.compat._errors import own_errors
from bevops.compat._offsets import offsets_of, offsets_passed
from bevops.compat._types import widened

__all__ = ["ball_query", "chamfer_distance", "knn", "three_nn"]

_CAP_GROWTH = 4
_PAIRS_AT_ONCE = 1 << 20  # bounds memory, however many points lie within min_radius


class _Search:
    """Points and queries as rows, with each scene's offsets."""

    def __init__(self, points: Tensor, queries: Tensor, ptr_x: Tensor, ptr_y: Tensor) -> None:
        self.points, self.queries = points.detach(), queries.detach()
        self.ptr_x, self.ptr_y = ptr_x, ptr_y

    @classmethod
    def of_batch(cls, name: str, points: Tensor, queries: Tensor) -> "_Search":
        """Its error calls them x and y, as those of the searches do."""
        if points.ndim != 3 or queries.ndim != 3 or points.shape[::2] != queries.shape[::2]:
            raise ValueError(
                f"{name}: x and y must have shapes [B,N,3] and [B,M,3], "
                f"got {list(points.shape)} and {list(queries.shape)}"
            )
        scenes = torch.arange(points.shape[0] + 1, device=points.device)
        offsets = scenes * points.shape[1], scenes * queries.shape[1]
        return cls(points.flatten(0, 1), queries.flatten(0, 1), *offsets)

    def nearest(self, k: int) -> Tensor:
        points = self.points, self.queries
        return bevops.knn_padded(*points, k, ptr_x=self.ptr_x, ptr_y=self.ptr_y)[0]

    def in_ball(self, radius: float, width: int) -> Tensor:
        return bevops.radius_padded(
            self.points, self.queries, radius, width, ptr_x=self.ptr_x, ptr_y=self.ptr_y
        )[0]

    def in_shell(self, inner: float, outer: float, width: int, cap: int) -> Tensor:
        """Filters the ball's first `cap` points, and looks further only where they are too few."""
        edges = bevops.radius(
            self.points,
            self.queries,
            outer,
            ptr_x=self.ptr_x,
            ptr_y=self.ptr_y,
            max_num_neighbors=cap,
        )
        squares = _squared_lengths(self.queries[edges[0]], self.points[edges[1]])
        outside_hole = squares >= squares.new_tensor(inner).square()
        table = self._table(edges[:, outside_hole | (squares == 0)], width)

        capped = edges[0].bincount(minlength=len(table)) == cap
        short = (capped & (table < 0).any(1)).nonzero()[:, 0]
        if len(short):
            for rows in short.split(max(1, _PAIRS_AT_ONCE // (_CAP_GROWTH * cap))):
                table[rows] = self._of_queries(rows).in_shell(
                    inner, outer, width, _CAP_GROWTH * cap
                )
        return table

    def within_scenes(self, table: Tensor) -> Tensor:
        """Turns rows of `points` into indices within the scene, and padding into 0."""
        starts = self.ptr_x[offsets_passed(self.ptr_y[1:], table.shape[0]).to(self.ptr_x.device)]
        return (table - starts.to(table.device)[:, None]).clamp_(min=0).int()

    def _of_queries(self, rows: Tensor) -> "_Search":
        """`rows` must rise."""
        ptr_y = torch.searchsorted(rows, self.ptr_y.to(rows.device))
        return _Search(self.points, self.queries[rows], self.ptr_x, ptr_y)

    def _table(self, edges: Tensor, width: int) -> Tensor:
        """Each query's first neighbours, padded with -1."""
        query, point = edges.contiguous().unbind()
        slot = torch.arange(query.shape[0], device=query.device) - torch.searchsorted(query, query)
        # One more column takes whatever does not fit.
        table = edges.new_full((self.queries.shape[0], width + 1), -1)
        table[query, slot.clamp_(max=width)] = point
        return table[:, :width]


def _squared_lengths(a: Tensor, b: Tensor) -> Tensor:
    """Widened, and added in the order of the dimensions, as the searches do."""
    wide = torch.promote_types(torch.promote_types(a.dtype, b.dtype), torch.float32)
    first, *others = (a.to(wide) - b.to(wide)).square().unbind(-1)
    return sum(others, first)


@own_errors(x="xyz", y="center_xyz")
def knn(k: int, xyz: Tensor, center_xyz: Tensor | None = None, transposed: bool = False) -> Tensor:
    """`[B,k,M]`: the points of `xyz [B,N,3]` nearest to each centre, then 0 if N is below k."""
    centres = xyz if center_xyz is None else center_xyz
    if transposed:
        xyz, centres = xyz.mT, centres.mT
    search = _Search.of_batch("knn", xyz, centres)
    return search.within_scenes(search.nearest(k)).view(*centres.shape[:2], k).mT.contiguous()


@own_errors(x="source", y="target")
def three_nn(target: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
    """The differentiable distances and the indices, `[B,N,3]` each, of the nearest sources."""
    search = _Search.of_batch("three_nn", source, target)
    table = search.nearest(3)
    # Padding reads one more point, which is there even if the sources are empty.
    points = pad(widened(source.flatten(0, 1)), (0, 0, 0, 1))
    found = table >= 0
    nearest = points.index_select(0, table.where(found, points.shape[0] - 1).flatten())
    nearest = nearest.view(*table.shape, source.shape[2])
    queries = widened(target.flatten(0, 1))[:, None].where(found[..., None], 0)
    squares = _squared_lengths(queries, nearest)
    # The root's slope at 0 is infinite, and the sources are often among the targets.
    apart = squares > 0
    distances = (squares.where(apart, 1).sqrt() * apart).where(found, torch.inf).type_as(target)
    shape = (*target.shape[:2], 3)
    return distances.view(shape), search.within_scenes(table).view(shape)


@own_errors(
    x="xyz",
    y="center_xyz",
    r="max_radius",
    max_num_neighbors="sample_num",
    ptr_x="the running sum of xyz_batch_cnt",
    ptr_y="the running sum of center_xyz_batch_cnt",
)
def ball_query(
    min_radius: float,
    max_radius: float,
    sample_num: int,
    xyz: Tensor,
    center_xyz: Tensor,
    xyz_batch_cnt: Tensor | None = None,
    center_xyz_batch_cnt: Tensor | None = None,
) -> Tensor:
    """`[B,M,sample_num]`: the first points from `min_radius` to `max_radius` of each centre.

    A point at the centre itself is a hit too. Spare slots repeat the first hit, and no hit gives
    zeros. With counts, the scenes are stacked as `[N,3]` and `[M,3]`, the result is
    `[M,sample_num]`, and a row with no hit begins with -1.
    """
    if not 0 <= min_radius < max_radius:
        raise ValueError(
            f"ball_query: min_radius must be at least 0 and below max_radius, "
            f"got {min_radius} and {max_radius}"
        )
    if sample_num < 0:
        raise ValueError(f"ball_query: sample_num must be at least 0, got {sample_num}")
    if xyz_batch_cnt is None or center_xyz_batch_cnt is None:
        search = _Search.of_batch("ball_query", xyz, center_xyz)
    else:
        offsets = offsets_of(xyz_batch_cnt), offsets_of(center_xyz_batch_cnt)
        search = _Search(xyz, center_xyz, *offsets)
    if min_radius:
        table = search.in_shell(min_radius, max_radius, sample_num, _CAP_GROWTH * sample_num)
    else:
        table = search.in_ball(max_radius, sample_num)
    first = table[:, :1]
    indices = search.within_scenes(table.where(table >= 0, first))
    if xyz.ndim == 2:
        indices[:, :1].masked_fill_(first < 0, -1)
    return indices.view(*center_xyz.shape[:-1], sample_num)


def _to_nearest(name: str, queries: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    search = _Search.of_batch(name, points, queries)
    if not points.shape[1]:
        return queries[..., :0].sum(2), queries.new_zeros(queries.shape[:2], dtype=torch.int32)
    indices = search.within_scenes(search.nearest(1)).view(queries.shape[:2])
    nearest = widened(points).gather(1, indices.long()[..., None].expand_as(queries))
    return _squared_lengths(queries, nearest).type_as(queries), indices


@own_errors(x="xyz2", y="xyz1")
def chamfer_distance(xyz1: Tensor, xyz2: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The squared distance from each point of `[B,N,D]` and `[B,M,D]` to the other set's nearest.

    Returns the differentiable `[B,N]` and `[B,M]`, and then the indices of those nearest points.
    """
    distances1, indices1 = _to_nearest("chamfer_distance", xyz1, xyz2)
    distances2, indices2 = _to_nearest("chamfer_distance", xyz2, xyz1)
    return distances1, distances2, indices1, indices2
