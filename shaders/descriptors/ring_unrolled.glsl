// A ring whose taps are constants (engine/gl/ring_tables.py). Texels are fetched once, and pixels
// are picked from them into `window` as late as can be, so that few values are alive at a time.
// Either one lane after another goes round the ring, which suits a CPU, or all go down it together.
// The compiler merges what taps and lanes have in common.
//
// FETCH_FIRST  FETCH(number, plane, x, y) for the texels that are wanted from the start
// PICK_FIRST   PICK(number, first texel of its row, column) for such pixels of a run
// SWEEP        visit(n) for each point, each after any FETCH and PICK that it still needs
// TAP_CORNERS  the numbers of each tap's four pixels for the first lane; the inner ring's taps come
//              after the ring's. CENTRE_AT and PIXEL_AT are such numbers too
// TAP_WEIGHTS  the four weights of each tap

#if ABREAST == 1
#define ACROSS(statement) ONE(0, statement)
#define EACH_RUN(visit) fetch_first(); LANEWISE(OPEN visit(i))
#else
#define ACROSS(statement) LANEWISE(statement)
#define EACH_RUN(visit) fetch_first(); ONE(0, OPEN visit(0))
#endif
#define EACH_POINT(visit) { const int i = 0; SWEEP(visit) }

const ivec4 tap_corners[] = TAP_CORNERS, tap_weights[] = TAP_WEIGHTS;
uvec4 texels[TEXELS];
Pixel window[WINDOW_SIZE], centre[ABREAST], pixel[ABREAST];

#define FETCH(n, plane, x, y) texels[n] = texel_at(plane, x, y);
#define PICK(n, row, x) window[n] = UNPACK(texels[row + ((x + i) * PIXEL_BYTES >> 4)], x + i);
#define OPEN PICK_FIRST take_centre();

#ifdef WALKING
void fetch_first();  // see walk.glsl
#else
void fetch_first() { FETCH_FIRST }
#endif

void take_centre() { ACROSS(centre[i] = window[CENTRE_AT + i]; pixel[i] = window[PIXEL_AT + i]) }

#define MIX BLEND(window[at.x + i], window[at.y + i], window[at.z + i], window[at.w + i], w, centre[i])

void sample_ring(int k, out Value samples[ABREAST]) {
    ivec4 at = tap_corners[k], weights = tap_weights[k];
    Weights w = WEIGHTS(weights.x, weights.y, weights.z, weights.w);
    ACROSS(Exact value = MIX; samples[i] = value)
}

#define sample_inner(k, samples) sample_ring(POINTS * ARC + k, samples)
