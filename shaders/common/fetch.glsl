// texelFetch. On llvmpipe, sampling a texel's centre takes little more than half as long, and gives
// the same result since a plane's filter is "nearest".

uvec4 fetch(usampler2D plane, vec2 texel_size, ivec2 at) {
#if SOFTWARE
    return textureLod(plane, (vec2(at) + 0.5) * texel_size, 0.0);
#else
    return texelFetch(plane, at, 0);
#endif
}

vec2 texel_size(usampler2D plane) { return 1.0 / vec2(textureSize(plane, 0)); }

uvec4 fetch(usampler2D plane, ivec2 at) { return fetch(plane, texel_size(plane), at); }
