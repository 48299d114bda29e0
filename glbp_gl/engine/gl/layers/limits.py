"""How much one pass may take on, for each kind of processor."""

from typing import NamedTuple

MOST_MAPS, MOST_TARGETS = 16, 8  # the textures that OpenGL 3.3 lets one pass read, and write
MOST_VALUES = 2048  # which bounds the time to compile a pass


class Limits(NamedTuple):
    """A GPU's were found with Mesa's compilers for NVIDIA and Intel: within them, no pass of the
    default models needs over 96 registers, spills, or takes a second to compile."""

    weights: int
    offsets: int  # of a filter, which are added up before the next are read
    sums: int  # that are under way together
    pooled: int  # values, which are all held until the square is done


#: Its cache is as quick as registers, and each pass costs it a trip to memory.
CPU = Limits(weights=4096, offsets=1 << 16, sums=1 << 16, pooled=32)
#: By stage. Intel gives half of a fragment shader's registers to its weights.
GPU = {
    "compute": Limits(weights=2560, offsets=7, sums=56, pooled=32),
    "fragment": Limits(weights=2560, offsets=7, sums=40, pooled=16),
}
