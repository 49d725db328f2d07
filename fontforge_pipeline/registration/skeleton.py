"""Estimate the strokes of a glyph that has no reference strokes, from its skeleton."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations, pairwise

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from skimage.morphology import skeletonize

from fontforge_pipeline.core.array_types import BoolArray, FloatArray, Strokes
from fontforge_pipeline.core.geometry import get_segment_lengths, resample_paths

Pixel = tuple[int, int]
BranchEnd = tuple[int, int]  # A branch's index, and 0 for its first point or -1 for its last.

_ORDER_X_WEIGHT = 0.3  # Strokes are sorted by y plus this multiple of x at their first point.
_DIRECTION_X_WEIGHT = 0.45  # A stroke runs toward increasing y plus this multiple of x.
_MAX_CROSSING_LENGTH_RATIO = 0.9  # Of a branch between two junctions, relative to their radii.
_MAX_SPUR_LENGTH_RATIO = 2.1  # Relative to the radius at the spur's junction.
_MAX_CONTINUATION_COSINE = -0.72  # Between two branches that one stroke runs through.
_HEADING_LENGTH_PX = 12
_SMOOTHING_SIGMA_PX = 1.5
_DOT_HALF_EXTENT = (0.3, 0.4, 0)  # A dot's half length along x and y, relative to its radius.
_MAX_STROKE_LENGTH_EM = 1.2
_SPLIT_OVERLAP_PX = 4


def extract_skeleton_strokes(coverage: FloatArray) -> Strokes:
    """Return strokes in the em square of `coverage`, each running downward or to the right."""
    foreground = np.pad(coverage > 0.5, 1)
    radii = ndimage.distance_transform_edt(foreground) - 0.5
    branches = [
        np.array([(x - 0.5, y - 0.5, radii[y, x]) for y, x in branch])
        for branch in _trace_branches(skeletonize(foreground))
    ]
    paths = [
        part
        for path in _join_branches(branches)
        for part in _split_long_path(_normalize_path(path, len(coverage)))
    ]
    paths.sort(key=lambda path: path[0, 1] + _ORDER_X_WEIGHT * path[0, 0])
    return resample_paths(np.concatenate(paths), np.array([len(path) for path in paths]))


def _trace_branches(skeleton: BoolArray) -> Iterator[list[Pixel]]:
    """Yield each path between endpoints or junctions, each cycle, and each isolated pixel."""
    pixels = {(y, x) for y, x in np.argwhere(skeleton).tolist()}
    neighbors: dict[Pixel, list[Pixel]] = {pixel: [] for pixel in sorted(pixels)}
    for y, x in neighbors:
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
            is_redundant_diagonal = dy and dx and ((y + dy, x) in pixels or (y, x + dx) in pixels)
            if (y + dy, x + dx) in pixels and not is_redundant_diagonal:
                neighbors[y, x].append((y + dy, x + dx))
                neighbors[y + dy, x + dx].append((y, x))
    yield from ([pixel, pixel] for pixel, adjacent in neighbors.items() if not adjacent)
    nodes = {pixel for pixel, adjacent in neighbors.items() if len(adjacent) != 2}
    for start in [*sorted(nodes), *neighbors]:
        while neighbors[start]:
            branch = [start]
            while neighbors[branch[-1]] and (len(branch) == 1 or branch[-1] not in nodes):
                branch.append(neighbors[branch[-1]].pop())
                neighbors[branch[-1]].remove(branch[-2])
            yield branch


def _prune_branches(branches: list[FloatArray]) -> tuple[list[FloatArray], DisjointSet]:
    """Remove spurs, and merge adjacent junctions into one crossing.

    Return the remaining branches and the sets of merged nodes. A node's key is its point's bytes.
    """
    degrees: dict[bytes, int] = defaultdict(int)
    for branch in branches:
        for end in (0, -1):
            degrees[branch[end].tobytes()] += 1
    junctions = DisjointSet(degrees)
    remaining_branches = []
    for branch in sorted(branches, key=len):
        nodes = (branch[0].tobytes(), branch[-1].tobytes())
        min_degree, max_degree = sorted(degrees[node] for node in nodes)
        min_radius, max_radius = sorted(branch[[0, -1], 2])
        length = get_segment_lengths(branch).sum()
        is_dangling = min_degree == 1 and max_degree > 2
        if min_degree > 2 and length < _MAX_CROSSING_LENGTH_RATIO * (min_radius + max_radius):
            junctions.merge(*nodes)
        elif is_dangling and length + min_radius < _MAX_SPUR_LENGTH_RATIO * max_radius:
            degrees[max(nodes, key=degrees.__getitem__)] -= 1
        else:
            remaining_branches.append(branch)
    return remaining_branches or branches[:1], junctions


def _join_branches(all_branches: list[FloatArray]) -> Iterator[FloatArray]:
    """Yield paths of branches that continue one another through their junctions."""
    branches, junctions = _prune_branches(all_branches)
    ends = [(index, end) for index in range(len(branches)) for end in (0, -1)]
    ends_by_junction: dict[bytes, list[BranchEnd]] = defaultdict(list)
    for index, end in ends:
        ends_by_junction[junctions[branches[index][end].tobytes()]].append((index, end))
    continuations = dict(
        pair
        for junction_ends in ends_by_junction.values()
        for pair in _pair_branch_ends(junction_ends, branches)
    )
    unvisited = set(range(len(branches)))
    for index, end in sorted(ends, key=continuations.__contains__):  # Free ends before cycles.
        parts: list[FloatArray] = []
        while index in unvisited:
            unvisited.remove(index)
            branch = branches[index][:: 1 if end == 0 else -1]
            far_end = (index, -1 - end)
            # Within one radius of a junction, the skeleton bends away from the centerline.
            max_trim = (len(branch) - 1) // 3
            start_trim = min(int(branch[0, 2]), max_trim) if parts else 0
            end_trim = min(int(branch[-1, 2]), max_trim) if far_end in continuations else 0
            parts.append(branch[start_trim : len(branch) - end_trim])
            index, end = continuations.get(far_end, far_end)
        if parts:
            yield np.concatenate(parts)


def _pair_branch_ends(
    ends: list[BranchEnd], branches: list[FloatArray]
) -> Iterator[tuple[BranchEnd, BranchEnd]]:
    """Pair the ends at one junction, straightest first, and yield each pair in both orders.

    If there are only two ends, they form a corner and are paired at any angle.
    """
    headings = {}
    for index, end in ends:
        branch = branches[index][:: 1 if end == 0 else -1]
        start = min(int(branch[0, 2]), len(branch) // 3)
        offset = branch[min(start + _HEADING_LENGTH_PX, len(branch) - 1), :2] - branch[start, :2]
        headings[index, end] = offset / (np.hypot(*offset) + 1e-6)
    cosines = {(a, b): headings[a] @ headings[b] for a, b in combinations(ends, 2)}
    unpaired = set(ends)
    for a, b in sorted(cosines, key=cosines.__getitem__):
        if {a, b} <= unpaired and (len(ends) == 2 or cosines[a, b] < _MAX_CONTINUATION_COSINE):
            unpaired -= {a, b}
            yield from ((a, b), (b, a))


def _normalize_path(path: FloatArray, size_px: int) -> FloatArray:
    """Smooth a path, scale it to the em, and orient it in the writing direction."""
    max_radius = path[:, 2].max()
    if get_segment_lengths(path).sum() < 2 * max_radius:  # A dot.
        path = path.mean(0) + np.outer([-1, 1], _DOT_HALF_EXTENT) * max_radius
    else:
        path = ndimage.gaussian_filter1d(path, _SMOOTHING_SIGMA_PX, axis=0, mode="nearest")
    path = path / size_px
    dx, dy = path[-1, :2] - path[0, :2]
    return path if dy + _DIRECTION_X_WEIGHT * dx >= 0 else path[::-1]


def _split_long_path(path: FloatArray) -> list[FloatArray]:
    """Split a path into overlapping parts of at most about _MAX_STROKE_LENGTH_EM."""
    part_count = int(get_segment_lengths(path).sum() / _MAX_STROKE_LENGTH_EM) + 1
    boundaries = np.linspace(0, len(path) - 1, part_count + 1).astype(int)
    return [
        path[max(0, start - _SPLIT_OVERLAP_PX) : end + 1] for start, end in pairwise(boundaries)
    ]
