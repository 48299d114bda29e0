// A ring whose taps are uniforms, so that one program serves every radius and compiles quickly.
// Each tap is fetched by itself, so all the lanes go round together.
//
// A tap is (column, row, top weights, bottom weights), with the weights in 16-bit halves.

#define ABREAST LANES
#define ACROSS LANEWISE

uniform ivec2 centre_offset, pixel_offset;
uniform ivec4 ring_taps[POINTS * ARC], inner_taps[POINTS];
uniform int points, arc;  // not the constants, or the compiler might unroll after all

Pixel centre[LANES], pixel[LANES];

#define READ(plane, at, row) Pixel row[ROW_ROOM]; read_row(plane, at, row);
#define TAKE(plane, at, pixels) { READ(plane, at, row) LANEWISE(pixels[i] = row[i]) }

#define EACH_RUN(visit) TAKE(ring_plane, centre_offset, centre) TAKE(pixel_plane, pixel_offset, pixel) visit(0);
#define EACH_POINT(visit) for (int n = 0; n < points; n++) visit(n);
#define EACH_TAP(f) for (int k = 0; k < arc; k++) f(k)

void interpolate(usampler2D plane, ivec4 tap, out Value samples[LANES]) {
    READ(plane, tap.xy, top)
    READ(plane, tap.xy + ivec2(0, 1), bottom)
    Weights w = WEIGHTS(tap.z & 0xFFFF, tap.z >> 16, tap.w & 0xFFFF, tap.w >> 16);
    LANEWISE(Exact value = BLEND(top[i], top[i + 1], bottom[i], bottom[i + 1], w, centre[i]); samples[i] = value)
}

#define sample_ring(k, samples) interpolate(ring_plane, ring_taps[k], samples)
#define sample_inner(k, samples) interpolate(inner_plane, inner_taps[k], samples)
