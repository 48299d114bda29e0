// Several counters of COUNTER_BITS bits in one texel. Each group of bins fills one.

#define PER_WORD uint(32 / COUNTER_BITS)
#define NO_BIN 0xFFFFFFFFu

uvec4 vote(uint bin, int group) {
    uvec4 words = uvec4(4 * group) + uvec4(0, 1, 2, 3);
    return uvec4(equal(uvec4(bin / PER_WORD), words)) * (1u << uint(COUNTER_BITS) * (bin % PER_WORD));
}
