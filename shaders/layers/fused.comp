// Runs fused layers as a compute shader: one invocation for each texel of the targets.

layout(local_size_x = GROUP_WIDTH, local_size_y = GROUP_HEIGHT) in;

ivec2 here;
layout(binding = 0, rgba32ui) writeonly uniform uimage2D targets[TARGETS];
#define PUT(n, texel) imageStore(targets[n], here, floatBitsToUint(texel));

#include "fused.glsl"

void main() {
    here = ivec2(gl_GlobalInvocationID.xy);
    if (all(lessThan(here, texels))) kernel();
}
