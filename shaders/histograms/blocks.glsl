// The work list of a reduction: rectangles of the plane, each part of one cell.
//
// MASKED  1 if only pixels whose bit is set in `mask` count

#include "lanes.glsl"
#include "fetch.glsl"

uniform usampler2D plane, blocks, mask;
uniform int block_rows;  // of `blocks`, which lists them column by column

struct Block {
    ivec2 low, high;  // in pixels
    int cell;
};

Block block_at(ivec2 entry) {
    ivec4 texel = ivec4(fetch(blocks, entry));
    return Block(texel.xy & 0xFFFF, texel.xy >> 16 & 0xFFFF, texel.z);
}

// Bit i is set if lane i of the texel counts.
uint counted(Block block, ivec2 texel) {
    int x = texel.x * LANES;
    int low = clamp(block.low.x - x, 0, LANES), high = clamp(block.high.x - x, 0, LANES);
    uint lanes = (1u << high) - 1u & ~((1u << low) - 1u);
#if MASKED
    lanes &= fetch(mask, ivec2(x >> 7, texel.y))[x >> 5 & 3] >> (x & 31);
#endif
    return lanes;
}

#define COUNTS(lanes, i) ((lanes & 1u << i) != 0u)
