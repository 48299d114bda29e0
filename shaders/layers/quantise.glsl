// A map of one channel as a plane of whole numbers, with its edge repeated to make the margin
// that codes need.

#include "lanes.glsl"

uniform usampler2D source;
uniform ivec2 last, margin;
uniform vec3 range;  // the least and the most, and what is added before the fraction is cut off

uint level(int column) {
    ivec2 at = clamp(ivec2(column, here.y) - margin, ivec2(0), last);
    uvec4 texel = texelFetch(source, ivec2(at.x >> 2, at.y), 0);
    uvec2 pair = (at.x & 2) != 0 ? texel.zw : texel.xy;
    float value = uintBitsToFloat((at.x & 1) != 0 ? pair.y : pair.x);
    return uint(int(clamp(value, range.x, range.y) + range.z) & (1 << 128 / LANES) - 1);
}

uvec4 kernel() {
    uint values[LANES];
    LANEWISE(values[i] = level(here.x * LANES + i))
    return pack(values);
}
