"""Which files and folders of a data set are masks, and whose."""

import os
import re
from collections.abc import Iterable, Sequence

from glbp_gl.evaluation.folder_names import may_name_masks, names_masks
from glbp_gl.images.folders import files_in

_LOOKED_AT = 3  # pictures of a folder that may hold masks
_MASK_TAG, _IMAGE_TAG = (
    re.compile(rf"^({tags})[-_. ]|[-_. ]({tags})$")
    for tags in ("mask|labels?|gt|seg|segm|segmentation", "image|img")
)
_ANY_TAG = re.compile(r"[-_. ][a-z][a-z0-9]*$")


def stem(path: str) -> str:
    return os.path.splitext(path)[0].casefold()


def image_stem(path: str) -> str:
    """What `7.jpg`, `img_7.jpg`, `7_mask.png` and `mask_7.png` share: a `stem` without the tag."""
    folder, name = os.path.split(stem(path))
    tags = list(_MASK_TAG.finditer(name)) or list(_IMAGE_TAG.finditer(name))
    return os.path.join(folder, name[: tags[-1].start()] + name[tags[-1].end() :] if tags else name)


def mask_files(paths: Sequence[str]) -> set[str]:
    """Those that have an image beside them, or that are named as masks and look like them."""
    named = [path for path in paths if names_masks(os.path.basename(stem(path)))]
    paired = {*masks_beside(paths).values()}
    # If all are so named, they are pictures of labels or masks.
    return paired | {*filter(_is_flat, {*named} - paired if len(named) < len(paths) else ())}


def masks_beside(paths: Iterable[str]) -> dict[str, str]:
    """For each image that has a mask next to it, as `7.jpg` has `7_mask.png` or `7.png`, that.

    Under any other tag, such as `7_m.png`, the pictures decide.
    """
    stems: dict[str, list[str]] = {}
    for path in paths:
        stems.setdefault(stem(path), []).append(path)
    tagged = {own for own in stems if _MASK_TAG.search(os.path.basename(own))}
    images = {image_stem(files[0]): files[0] for own, files in stems.items() if own not in tagged}
    images |= {own: files[0] for own, files in stems.items()}
    found = {}
    for own, files in stems.items():
        if own in tagged and (image := images.get(image_stem(files[0]))):
            found[image] = files[0]
        elif len(files) == 2:
            image, mask = sorted(files, key=lambda path: path.lower().endswith(".png"))
            if _is_mask_of(mask, image):
                found[image] = mask
        elif (bare := _ANY_TAG.sub("", own)) != own and bare in stems:
            image = stems[bare][0]
            if _is_mask_of(files[0], image):
                found.setdefault(image, files[0])
    return found


def holds_masks(folder: str) -> bool:
    """A class may be called `mask` or `label` too, so the pictures decide."""
    return may_name_masks(os.path.basename(folder)) and flat_pictures(folder)


def mirrors_as_masks(paths: Sequence[str], others: Sequence[str]) -> bool:
    """Whether these have the others' names, and look like their masks."""
    own, theirs = ([stem(os.path.basename(path)) for path in side] for side in (paths, others))
    return own == theirs and all(map(_is_mask_of, paths[:_LOOKED_AT], others))


def flat_pictures(folder: str) -> bool:
    return all(map(_is_flat, files_in(folder)[:_LOOKED_AT]))


def _is_mask_of(mask: str, image: str) -> bool:
    return _is_flat(mask) and not _is_flat(image)


def _is_flat(path: str) -> bool:
    from glbp_gl.images.masks import looks_like_mask

    return looks_like_mask(path)
