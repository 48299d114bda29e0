// The size of four linear filters' responses in each cell: the mean, or (PEAK) the largest.
// EACH_TAP lists the index of each weight, and its offset.

#include "patch.glsl"

uniform vec4 weights[TAPS];

#define TAP(n, dx, dy) response += weights[n] * AT(dx, dy);

void measure(int centre) {
    vec4 response = vec4(0.0);
    EACH_TAP(TAP)
    measures = PEAK != 0 ? max(measures, abs(response)) : measures + abs(response) / 16.0;
}
