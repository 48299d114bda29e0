// The variance of a ring, for code.glsl: Ojala, Pietikainen and Maenpaa (2002). Sums are measured
// from the first sample, so a flat ring gives exactly zero.
//
// VAR_LEVELS  one more than the cuts, and a power of two; 1 gives the bits of the variance itself

uniform float cuts[VAR_LEVELS];

float moved[ABREAST], squares[ABREAST];
uint variance_levels[ABREAST];

void clear_variance() { ACROSS(moved[i] = squares[i] = 0.0) }

void add_to_variance(Value samples[ABREAST]) {
    ACROSS(float d = IN_PIXELS(samples[i] - first[i]); moved[i] += d; squares[i] += d * d)
}

// `factor` gives the whole image a variance of 1.
void find_variance_levels(float factor) {
    const float P = float(POINTS);
    float variances[ABREAST];
    ACROSS(variances[i] = max((squares[i] - moved[i] * moved[i] / P) / P, 0.0))
#if VAR_LEVELS == 1
    ACROSS(variance_levels[i] = floatBitsToUint(variances[i]))
#else
    ACROSS(variances[i] *= factor; variance_levels[i] = 0u)
#if VAR_LEVELS <= 16
    for (int n = 0; n < VAR_LEVELS - 1; n++) {
        ACROSS(variance_levels[i] += uint(variances[i] >= cuts[n]))
    }
#else
    for (uint step = uint(VAR_LEVELS / 2); step > 0u; step /= 2u) {
        ACROSS(variance_levels[i] += variances[i] >= cuts[variance_levels[i] + step - 1u] ? step : 0u)
    }
#endif
#endif
}
