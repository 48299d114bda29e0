// From a pattern of POINTS bits to its bin: Ojala, Pietikainen and Maenpaa (2002).
//
//     3 2 1
//     4 c 0      bit n has weight 2^n
//     5 6 7
//
// MAPPING is one of the five below. RI keeps the smallest rotation; RI_BIN numbers those.

#define RAW 0
#define RI 1
#define RI_BIN 2
#define U2 3
#define RIU2 4

uint ones(uint bits) {
#if __VERSION__ >= 400
    return uint(bitCount(bits));
#else
    bits -= bits >> 1 & 0x55555555u;
    bits = (bits & 0x33333333u) + (bits >> 2 & 0x33333333u);
    return (bits + (bits >> 4) & 0x0F0F0F0Fu) * 0x01010101u >> 24;
#endif
}

// A Pattern is the sum of bit(n) over the bits that are set. run_starts() marks each 1 that follows
// a 0, and a uniform pattern has at most one.
#if POINTS > 32
#define Pattern uvec2
Pattern bit(int n) { return n < 32 ? uvec2(1u << (n & 31), 0) : uvec2(0, 1u << (n & 31)); }
uint raw(Pattern p) { return p.x; }
uint length_of(Pattern p) { return ones(p.x) + ones(p.y); }
Pattern run_starts(Pattern p) { return p & ~(p << 1 | uvec2(p.y >> POINTS - 33, p.x >> 31)); }
bool single(Pattern p) { return length_of(p) <= 1u; }
#else
#define Pattern uint
#if POINTS > 26
Pattern bit(int n) { return 1u << n; }
uint raw(Pattern p) { return p; }
uint length_of(Pattern p) { return ones(p); }
Pattern run_starts(Pattern p) { return p & ~(p << 1 | p >> POINTS - 1); }
#else
// There is room to count the bits as they are added, and to repeat the last one before the first:
//
//     count | bit P-1 ... bit 0 | bit P-1
Pattern bit(int n) { return (2u << POINTS) + (2u << n) + uint(n == POINTS - 1); }
uint raw(Pattern p) { return p >> 1 & (1u << POINTS) - 1u; }
uint length_of(Pattern p) { return p >> POINTS + 1; }
Pattern run_starts(Pattern p) { return raw(p) & ~p; }
#endif
bool single(Pattern p) { return (p & p - 1u) == 0u; }
#endif

#if MAPPING == RI_BIN
uniform usampler2D rotation_bins;  // indexed by half the rotation, rounded up: all but 0 are odd
#endif

uint mapped(Pattern pattern) {
    const uint P = uint(POINTS);
#if MAPPING == RAW
    return raw(pattern);
#elif MAPPING == RIU2
    return single(run_starts(pattern)) ? length_of(pattern) : P + 1u;
#elif MAPPING == U2
    // scikit-image's order: by length of the run, then by where it starts, clockwise.
    uint start = run_starts(pattern);
    uint turn = start <= 1u ? 0u : P - ones(start - 1u);
    uint index = pattern == 0u ? 0u : 1u + (length_of(pattern) - 1u) * P + turn;
    return single(start) ? index : P * (P - 1u) + 2u;
#else
    uint bits = raw(pattern), smallest = bits;
    for (int n = 1; n < POINTS; n++) {
        smallest = min(smallest, (bits >> n | bits << POINTS - n) & 0xFFFFFFFFu >> 32 - POINTS);
    }
#if MAPPING == RI
    return smallest;
#else
    uint index = smallest + 1u >> 1, columns = uint(ROTATION_COLUMNS);
    return texelFetch(rotation_bins, ivec2(index % columns >> 2, index / columns), 0)[index & 3u];
#endif
#endif
}
