// Histograms with few bins, counted in registers. A block is one texel wide, and the target has
// one texel for each block and group of sixteen bins.

#include "blocks.glsl"
#include "votes.glsl"

uvec4 kernel() {
    int group = here.y / block_rows;
    Block block = block_at(ivec2(here.x, here.y - group * block_rows));
    uvec4 counts = uvec4(0);
    for (ivec2 at = ivec2(block.low.x / LANES, block.low.y); at.y < block.high.y; at.y++) {
        counts += votes(fetch(plane, at), counted(block, at), group);
    }
    return counts;
}
