"""Pictures of no surface at all."""

import numpy as np
from PIL import Image, ImageFilter


def scene(seed, side=160):
    """Smooth, shaded things of many sizes, one in front of another, as a camera would see them."""
    random = np.random.default_rng(seed)
    y, x = np.indices((side, side)) / side
    picture = 60 + 80 * x
    for radius in np.geomspace(0.4, 0.02, 14 * side // 160):
        down, across, slope = random.uniform(0.1, 0.9, 3)
        apart = np.hypot((y - down) * random.uniform(0.7, 1.4), x - across) / radius
        picture = np.where(apart < 1, random.uniform(60, 240) * (1 - 0.6 * slope * apart), picture)
    return _seen(picture, random)


def dark_frame(side):
    """Noise that a camera has smoothed."""
    random = np.random.default_rng(0)
    return _seen(random.normal(12, 8, (side, side)), random, 0)


def _seen(picture, random, grain=1.5):
    image = Image.fromarray(picture.clip(0, 255).astype(np.uint8))
    soft = np.asarray(image.filter(ImageFilter.GaussianBlur(0.6)))
    return (soft + random.normal(0, grain, soft.shape)).clip(0, 255).astype(np.uint8)
