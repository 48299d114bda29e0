// The sum over each block, which is one run of lanes wide, of the `words` that find_words() sets for
// `here`. The result is the sums of their low and their high 16 bits, and the high ones may be SIGNED.

#if SIGNED
#define HALVES(word) uvec2(word & 0xFFFFu, int(word) >> 16)
#else
#define HALVES(word) uvec2(word & 0xFFFFu, word >> 16)
#endif

uvec4 kernel() {
    ivec2 entry = here;
    Block block = block_at(entry);
    uvec2 sums = uvec2(0);
    for (here = ivec2(block.low.x / LANES, block.low.y); here.y < block.high.y; here.y++) {
        uint lanes = counted(block, here);
        find_words();
        LANEWISE(uint word = COUNTS(lanes, i) ? words[i] : 0u; sums += HALVES(word))
    }
    here = entry;  // where the compute stage stores the result
    return uvec4(sums, 0, 0);
}
