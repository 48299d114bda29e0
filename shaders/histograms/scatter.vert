// Histograms with many bins on OpenGL 3.3: each pixel becomes a point that lands on its bin, and
// blending adds them up. An instance is a block. float32 counts exactly up to 2^24.

#include "blocks.glsl"

uniform int bins;
uniform ivec2 extent;

void main() {
    Block block = block_at(ivec2(gl_InstanceID / block_rows, gl_InstanceID % block_rows));
    ivec2 pixel = block.low + ivec2(gl_VertexID % BLOCK_WIDTH, gl_VertexID / BLOCK_WIDTH);
    ivec2 at = ivec2(pixel.x / LANES, pixel.y);
    int lane = pixel.x % LANES;
    uvec4 texel = texelFetch(plane, at, 0);
    int index = block.cell * bins + int(UNPACK(texel, lane));
    vec2 position = (vec2(index % extent.x, index / extent.x) + 0.5) / vec2(extent) * 2.0 - 1.0;
    bool counts = pixel.y < block.high.y && COUNTS(counted(block, at), lane);
    gl_Position = vec4(counts ? position : vec2(-2.0), 0.0, 1.0);
}
