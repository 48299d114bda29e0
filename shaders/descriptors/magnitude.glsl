// Limb number LIMB of the sum of |sample - centre| round the ring. Its mean over the image is
// the threshold of CLBP's magnitude code.
//
// Whole numbers are added up over blocks at once. Floats are left in a plane, for the host.

#include "ring.glsl"

Value total[ABREAST];
uint words[LANES];

void add_magnitude(int n) {
    Value samples[ABREAST];
    sample_ring(n, samples);
    ACROSS(Exact sum = total[i] + ABSOLUTE(samples[i] - CENTRE); total[i] = sum)
}

void add_up(int lane) {
    ACROSS(total[i] = Value(0))
    EACH_POINT(add_magnitude)
    ACROSS(words[lane + i] = WORD(total[i], LIMB))
}

void find_words() { EACH_RUN(add_up) }

#if FLOATS
uvec4 kernel() {
    find_words();
    return pack(words);
}
#else
#define SIGNED 1
#include "blocks.glsl"
#include "total.glsl"
#endif
