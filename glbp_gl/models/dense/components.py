"""Boxes round the connected parts of a mask."""

import numpy as np

from glbp_gl.images.arrays import Array


def components(mask: Array) -> list[tuple[int, int, int, int]]:
    """(top, left, bottom, right) of each part. Cells that touch at a corner are connected."""
    if not mask.any():
        return []
    changes = np.diff(mask, prepend=False, append=False)
    rows, edges = np.divmod(np.flatnonzero(changes), changes.shape[1])
    runs = list(zip(rows[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist(), strict=True))
    parents = list(range(len(runs)))

    def root(n: int) -> int:
        while parents[n] != n:
            parents[n] = parents[parents[n]]
            n = parents[n]
        return n

    above = 0
    for n, (row, start, stop) in enumerate(runs):
        while (runs[above][0], runs[above][2]) < (row - 1, start):
            above += 1
        other = above
        while runs[other][0] == row - 1 and runs[other][1] <= stop:
            parents[root(other)] = root(n)
            other += 1
    boxes: dict[int, tuple[int, int, int, int]] = {}
    for n, (row, start, stop) in enumerate(runs):
        top, left, _, right = boxes.get(root(n), (row, start, row, stop))
        boxes[root(n)] = top, min(left, start), row + 1, max(right, stop)
    return list(boxes.values())
