// Histograms on OpenGL 4.3. A workgroup counts one block in shared memory and adds its totals to
// the cell's histogram. With few bins it keeps several copies of each, so that neighbouring
// invocations do not queue for one counter. With too many to fit (SHARED is 0) it adds directly.

#include "blocks.glsl"

#define WIDTH 32
#define HEIGHT 8
layout(local_size_x = WIDTH, local_size_y = HEIGHT) in;

layout(std430, binding = 0) buffer Histograms { uint histograms[]; };
uniform uint bins, copies;  // `copies` is a power of two

#if SHARED
shared uint counters[SHARED];
#define VOTE(bin) atomicAdd(counters[bin * copies + (gl_LocalInvocationIndex & copies - 1u)], 1u)
#else
#define VOTE(bin) atomicAdd(histograms[first + bin], 1u)
#endif

#define SHARE(n, count) for (uint n = gl_LocalInvocationIndex; n < count; n += uint(WIDTH * HEIGHT))

void main() {
    Block block = block_at(ivec2(gl_WorkGroupID.xy));
    uint first = uint(block.cell) * bins;
#if SHARED
    SHARE(n, bins * copies) counters[n] = 0u;
    barrier();
#endif
    ivec2 start = ivec2(block.low.x / LANES, block.low.y) + ivec2(gl_LocalInvocationID.xy);
    for (int y = start.y; y < block.high.y; y += HEIGHT) {
        for (int x = start.x; x * LANES < block.high.x; x += WIDTH) {
            uvec4 texel = texelFetch(plane, ivec2(x, y), 0);
            uint lanes = counted(block, ivec2(x, y));
            LANEWISE(if (COUNTS(lanes, i)) VOTE(UNPACK(texel, i)))
        }
    }
#if SHARED
    barrier();
    SHARE(bin, bins) {
        uint sum = 0u;
        for (uint n = 0u; n < copies; n++) sum += counters[bin * copies + (n + bin & copies - 1u)];
        if (sum != 0u) atomicAdd(histograms[first + bin], sum);
    }
#endif
}
