"""What the name of a folder or file says: a split, masks, or good or defective samples."""

import functools
import re
from collections.abc import Sequence

TRAIN, TEST, VALIDATION = "train", "test", "validation"
GOOD, DEFECTIVE = "good", "defective"

_SPLITS = {
    **dict.fromkeys("train training trainval trainset trainingset traindata trn".split(), TRAIN),
    **dict.fromkeys("test testing tests testset testdata holdout tst".split(), TEST),
    **dict.fromkeys("val valid validation validate valset dev eval evaluation".split(), VALIDATION),
}
_MASKS = frozenset(
    "mask masks label labels gt gts truth groundtruth annotation annotations annot ann "
    "segmentation segmentations segm targets".split()
)
_FILLERS = frozenset(
    "image images img imgs picture pictures photo photos frames rgb data dataset set split files "
    "sample samples seg jpegimages dir input inputs".split()
)
_OUTPUTS = frozenset("output outputs out target y labeled labelled annotated".split())
_UNLABELLED = frozenset("unlabeled unlabelled unannotated unsorted".split())
_GOOD = frozenset(
    "good ok okay normal normals nominal pass passed clean intact healthy flawless accept accepted "
    "golden free io gut nondefect nondefective nodefect defectfree undamaged uncracked "
    "reference perfect".split()
)
_DEFECTIVE = frozenset(
    "bad ng nok ko nio abnormal anomaly anomalies anomalous defect defects defective def fail "
    "failed fault faults faulty flaw flaws flawed reject rejects rejected damage damaged broken "
    "scrap crack cracks cracked scratch scratches scratched stain stains stained notok nogood "
    "notgood schlecht".split()
)
_SERIES = frozenset(
    "batch lot day week run session shift roll coil reel take cam camera part video clip".split()
)
_NEGATIONS = frozenset("n no non not without free".split())
_FOLD = re.compile(r"(cv|k?-?fold|split)[-_ ]?[0-9]+", re.IGNORECASE)


@functools.lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, in lower case, without numbers and fillers such as "images"."""
    found = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    return tuple(word for word in found if word not in _FILLERS)


def is_filler(name: str) -> bool:
    """Whether a name, such as `images`, says nothing about what is in the folder."""
    return not words(name) and any(map(str.isalpha, name))


def series_of(name: str) -> tuple[str, ...]:
    """Equal for `day1` and `day2`, or for two dates, but not for `0` and `1`, which are labels."""
    numbered = _SERIES.issuperset(words(name)) and len(name) > len("00")
    return words(name) if numbered else (name,)


def split_of(name: str) -> str | None:
    """`TRAIN`, `TEST` or `VALIDATION`, for a name such as `Training set` or `val2017`."""
    return _SPLITS.get("".join(words(name)))


def splits_of(names: Sequence[str]) -> list[str | None]:
    """`split_of` each, also where names differ only in it, as `steel_train` and `steel_test` do."""
    parts = [_split_and_rest(name) for name in names]
    trained = {rest for split, rest in parts if split == TRAIN}
    paired = trained & {rest for split, rest in parts if split in (TEST, VALIDATION)}
    return [
        split_of(name) or (split if rest in paired and not names_masks(name) else None)
        for name, (split, rest) in zip(names, parts, strict=True)
    ]


def _split_and_rest(name: str) -> tuple[str | None, tuple[str, ...]]:
    split = next(filter(None, map(_SPLITS.get, words(name))), None)
    return split, tuple(word for word in words(name) if word not in _SPLITS)


def is_fold(name: str) -> bool:
    return bool(_FOLD.fullmatch(name))


def names_masks(name: str) -> bool:
    return not _MASKS.isdisjoint(words(name))


def may_name_masks(name: str) -> bool:
    """Also for a name such as `output`, which says so only if the pictures agree."""
    return names_masks(name) or "".join(words(name)) in _OUTPUTS


def is_unlabelled(name: str) -> bool:
    return "".join(words(name)) in _UNLABELLED


def condition_of(name: str) -> str | None:
    """`GOOD` for a name such as `ok` or `no defects`, and `DEFECTIVE` for `NG` or `not good`."""
    own = set(words(name))
    if own & _DEFECTIVE:
        return GOOD if own & _NEGATIONS else DEFECTIVE
    if own & _GOOD:
        return DEFECTIVE if own & (_NEGATIONS - _GOOD) else GOOD
    return None
