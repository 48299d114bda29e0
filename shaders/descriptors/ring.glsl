// Sampling a ring of POINTS points round each lane's centre pixel. A sample is the sum of ARC taps
// in a row; with RECTIFIED, of the sizes of their differences from the centre. A tap is the
// bilinear mix of a 2x2 patch, with weights in units of 2^-WEIGHT_BITS.
//
// A kernel is written for ABREAST lanes, which it visits with ACROSS. Both forms of ring define:
//
// EACH_RUN(visit)         sets `centre` and `pixel`, and calls visit(first lane), for each such run
// EACH_POINT(visit)       calls visit(n) for each point
// sample_ring(k, values)  tap k of the ring; sample_inner does the same for the inner ring

#include "rows.glsl"
#include "exact.glsl"

uniform usampler2D ring_plane, inner_plane, pixel_plane;

#if LOOPED
#include "ring_looped.glsl"
#else
#include "ring_unrolled.glsl"
#endif

// The centre, on the scale of a sample.
#define CENTRE (ORIGIN(centre[i]) * Value(ARC))

#if ARC == 1 && !RECTIFIED
#define take_sample sample_ring
#else
#define PART (RECTIFIED != 0 ? ABSOLUTE(part[i] - ORIGIN(centre[i])) : part[i])
#define ADD_TAP(k) { sample_ring(n * ARC + k, part); ACROSS(Exact sum = samples[i] + PART; samples[i] = sum) }
void take_sample(int n, out Value samples[ABREAST]) {
    Value part[ABREAST];
    ACROSS(samples[i] = Value(0))
    EACH_TAP(ADD_TAP)
}
#endif
