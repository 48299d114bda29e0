// The sum of a plane's pixels over each block.

#define SIGNED 0
#include "blocks.glsl"

uint words[LANES];

void find_words() {
    uvec4 texel = fetch(plane, here);
    LANEWISE(words[i] = UNPACK(texel, i))
}

#include "total.glsl"
