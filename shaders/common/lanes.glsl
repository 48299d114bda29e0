// Packed pixels. A plane is an image's own bytes, seen as texels of four 32-bit words, so one
// invocation works on a run of pixels, its lanes:
//
//     word    x            y            z            w
//     8-bit   0  1  2  3   4  5  6  7   8  9 10 11  12 13 14 15
//     16-bit  0     1      2     3      4     5      6     7
//     32-bit  0            1            2            3
//
// LANES        1, 2, 4, 8 or 16
// SLICES       how many runs of lanes make a texel of the target; see slices.glsl
// PIXEL_BYTES  of the planes that are read: 1, 2 or 4
// FLOATS       1 if those hold float32

// Macros, not loops, so that every index is a constant and every array stays in registers.
#define ONE(n, s) { const int i = n; s; }
#define FOUR(n, s) ONE(n, s) ONE(n + 1, s) ONE(n + 2, s) ONE(n + 3, s)
#if LANES == 1
#define LANEWISE(statement) ONE(0, statement)
#elif LANES == 2
#define LANEWISE(statement) ONE(0, statement) ONE(1, statement)
#elif LANES == 4
#define LANEWISE(statement) FOUR(0, statement)
#elif LANES == 8
#define LANEWISE(statement) FOUR(0, statement) FOUR(4, statement)
#else
#define LANEWISE(statement) FOUR(0, statement) FOUR(4, statement) FOUR(8, statement) FOUR(12, statement)
#endif

#if FLOATS
#define Pixel float
#define TO_PIXEL(bits) uintBitsToFloat(bits)
#define TO_BITS(pixel) floatBitsToUint(pixel)
#else
#define Pixel uint
#define TO_PIXEL(bits) (bits)
#define TO_BITS(pixel) (pixel)
#endif

// Pixel number n of a texel.
#define PIXEL_MASK (0xFFFFFFFFu >> (32 - 8 * PIXEL_BYTES))
#define UNPACK(texel, n) TO_PIXEL(texel[((n) * PIXEL_BYTES >> 2) & 3] >> 8 * ((n) * PIXEL_BYTES & 3) & PIXEL_MASK)

#ifndef SLICES
#define SLICES 1
#endif

// A slice's words are repeated, so that they are in place whichever slice it is. Less than a word
// is left at the bottom of one.
uvec4 pack(uint lanes[LANES]) {
    const int pixels = LANES * SLICES;
    uvec4 texel = uvec4(0);
    LANEWISE(texel[i * 4 / pixels] |= lanes[i] << (i * 128 / pixels & 31))
    return SLICES == 1 ? texel : SLICES == 2 ? texel.xyxy : texel.xxxx;
}
