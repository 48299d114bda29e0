// The median of each SIDE x SIDE window, by a network of comparisons that neighbouring lanes
// share (see engine/gl/network.py). It needs only min and max, so it suits every pixel type.

#define LOOPED 0
#include "rows.glsl"

uniform usampler2D source;

// The network's instructions. Wire n is the variable wn.
#define FETCH(x, y) uvec4 texel##x##_##y = texel_at(source, x, y);
#define INPUT(n, x, y, texel_x) Pixel w##n = UNPACK(texel##texel_x##_##y, x);
#define LOW(n, a, b) Pixel w##n = min(w##a, w##b);
#define HIGH(n, a, b) Pixel w##n = max(w##a, w##b);
#define OUTPUT(lane, n) medians[lane] = TO_BITS(w##n);

uvec4 kernel() {
    uint medians[LANES];
    NETWORK
    return pack(medians);
}
