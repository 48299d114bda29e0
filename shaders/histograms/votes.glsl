// Counting a texel of sixteen codes into a group of sixteen bins. Votes are added up as 2-bit
// counters in one word, which are widened only when they might overflow. In the result, byte j of
// word w counts the group's bin number 4j + w.

uvec2 nibbles(uint pairs) { return uvec2(pairs, pairs >> 2) & 0x33333333u; }

uvec4 bytes(uvec2 nibbles) { return uvec4(nibbles, nibbles >> 4) & 0x0F0F0F0Fu; }

// The lowest bit of each byte is set if that lane's bit is.
uvec4 spread(uint lanes) { return (uvec4(lanes) >> uvec4(0, 4, 8, 12) & 15u) * 0x00204081u; }

uvec4 votes(uvec4 codes, uint lanes, int group) {
    uvec4 own = codes ^ uint(group) * 0x10101010u;
    uvec4 other = own | own >> 2;  // bit 4 or 5 of a byte is set if it is not of this group
    uvec4 ones = spread(lanes) & ~(other >> 4 | other >> 5), places = own << 1;
#define BYTE(texel, i) (texel[(i) >> 2] >> 8 * ((i) & 3))
#define VOTE(i) ((BYTE(ones, i) & 1u) << (BYTE(places, i) & 30u))
#define THREE(i) nibbles(VOTE(i) + VOTE(i + 1) + VOTE(i + 2))
#define EIGHT(i) bytes(THREE(i) + THREE(i + 3) + nibbles(VOTE(i + 6) + VOTE(i + 7)))
    return EIGHT(0) + EIGHT(8);
}
