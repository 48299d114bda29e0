// Runs a kernel as a fragment shader: one invocation for each texel of the target.

#ifndef QUICK
#define QUICK 0
#endif

ivec2 here;
out uvec4 target;

#include "slices.glsl"

void main() {
    here = ivec2(gl_FragCoord.xy);
#if QUICK
    if (here.x < 0) discard;  // never; but llvmpipe compiles a shader that cannot discard twice
#endif
    target = whole_texel();
}
