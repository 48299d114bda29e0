// Every code that one ring gives, joined into one bin number. The rules come from the operator
// table (descriptors/operators.py), in two lists:
//
// EACH_PATTERN  f(number, place value, bits, mapper, a, b): bit n is a >= b at sample n. Those that
//               need the TOTAL, and so a second time round the ring, are in LATE and the rest in EARLY
// EACH_DIGIT    f(place value, digit)
//
// They are written in the names below and CENTRE, which descriptors/rules.py defines. USES_NAME is 1
// if a rule has that name. With CHAINED, the digits of other rings are read from `earlier` and added.

#define SAMPLE samples[i]
#define FIRST (FLOATS != 0 ? first[i] : Value(0))  // whole numbers add up exactly from anywhere
#define TOTAL total[i]
#define INNER inner[i]
#define LATER later[i]
#define THRESHOLD threshold
#define MEAN_MAGNITUDE mean_magnitude
#define PIXEL pixel[i]
#define MEAN_PIXEL TO_PIXEL(level[MEAN_PIXEL_COLUMN])
#define VARIANCE_LEVEL variance_levels[i]

#include "ring.glsl"
#include "mapping.glsl"

uniform usampler2D earlier;
uniform usampler2D levels;  // the constants of the image that each row belongs to

uvec4 level;
Value first[ABREAST], total[ABREAST], mean_magnitude, threshold;
uint bin[LANES];

#if USES_VARIANCE_LEVEL
#include "variance.glsl"
#endif

// Where a float holds the pattern, a GPU adds a bit to it in one step.
#if AS_FLOATS && POINTS <= 16
#define Bits float
#define WEIGHED(set) weight * float(set)
#else
#define Bits Pattern
#define WEIGHED(set) (set ? weight : Pattern(0))
#endif

#define DECLARE(k, place, bits, map, a, b) Bits pattern##k[ABREAST];
#define CLEAR(k, place, bits, map, a, b) ACROSS(pattern##k[i] = Bits(0))
#define SET_BIT(k, a, b) Exact left = a; pattern##k[i] += WEIGHED(AT_LEAST(left, b))
#define COMPARE(k, place, bits, map, a, b) if (bits == POINTS || n < bits) { ACROSS(SET_BIT(k, a, b)) }
#define ADD_PATTERN(k, place, bits, map, a, b) ACROSS(bin[lane + i] += place * map(Pattern(pattern##k[i])))
#define ADD_DIGIT(place, digit) ACROSS(bin[lane + i] += place * uint(digit))

#define EACH_PATTERN(f) EARLY(f) LATE(f)
EACH_PATTERN(DECLARE)

void compare(int n) {
    Value samples[ABREAST], inner[ABREAST], later[ABREAST];
    Bits weight = Bits(bit(n));
    take_sample(n, samples);
#if USES_INNER
    sample_inner(n, inner);
#endif
#if USES_LATER
    take_sample(n + SHIFT_LATER - (n + SHIFT_LATER < POINTS ? 0 : POINTS), later);
#endif
#if USES_VARIANCE_LEVEL
    add_to_variance(samples);
#endif
#if USES_TOTAL
    ACROSS(Exact sum = total[i] + (samples[i] - FIRST); total[i] = sum)
#endif
    EARLY(COMPARE)
}

void compare_late(int n) {
    Value samples[ABREAST];
    Bits weight = Bits(bit(n));
    take_sample(n, samples);
    LATE(COMPARE)
}

void code(int lane) {
    take_sample(0, first);
    ACROSS(total[i] = Value(0))
#if USES_VARIANCE_LEVEL
    clear_variance();
#endif
    EACH_PATTERN(CLEAR)
    EACH_POINT(compare)
#if USES_TOTAL
    EACH_POINT(compare_late)
#endif
#if USES_VARIANCE_LEVEL
    find_variance_levels(uintBitsToFloat(level[VARIANCE_LEVEL_COLUMN]));
#endif
    ACROSS(bin[lane + i] = 0u)
    EACH_PATTERN(ADD_PATTERN)
    EACH_DIGIT(ADD_DIGIT)
}

uvec4 kernel() {
    level = fetch(levels, ivec2(0, here.y));
    mean_magnitude = TO_VALUE(fetch(levels, ivec2(MEAN_MAGNITUDE_COLUMN / 4, here.y)));
    threshold = TO_VALUE(fetch(levels, ivec2(THRESHOLD_COLUMN / 4, here.y)));
#if CHAINED
    uvec4 others = fetch(earlier, here);
#else
    const uvec4 others = uvec4(0);
#endif
    EACH_RUN(code)
    return pack(bin) + others;
}
