"""Finding the folders of a data set's own training and test splits."""

import logging
import os
from typing import NamedTuple

from glbp_gl.errors import DataError
from glbp_gl.evaluation.folder_names import TEST, TRAIN, VALIDATION, is_fold, splits_of
from glbp_gl.images.folders import entries, is_folder, some

_log = logging.getLogger("glbp")


class Splits(NamedTuple):
    train: str
    held_out: str  # the test folder, or else the validation folder, or else ""


def subfolders(root: str) -> list[str]:
    return [entry.path for entry in entries(root) if is_folder(entry)]


def split_folders(root: str, quiet: bool = False) -> Splits | None:
    """None if the folders in `root` are not splits. A notice names any that are left out."""
    folders = subfolders(root)
    names = [os.path.basename(path) for path in folders]
    if len(names) > 1 and all(map(is_fold, names)) and _alike(folders):
        raise DataError(f"{root} holds folds, which are not classes: {some(names)}; name one")
    found_splits = splits_of(names)
    train, test, validation = (
        [path for path, own in zip(folders, found_splits, strict=True) if own == split]
        for split in (TRAIN, TEST, VALIDATION)
    )
    splits = train + test + validation
    if not (train and test + validation) and not any(map(subfolders, splits)):
        return None  # one plain folder with such a name may be a class
    if not train:
        raise DataError(f"{root} has the split {some(splits)} but no train folder; name one split")
    if len(train) > 1:
        raise DataError(f"{root} has several training splits: {some(train)}; name one")
    if len(splits) == 1 < len(folders) and not quiet and _alike(folders):
        raise DataError(
            f"{train[0]} could be a split or a class; name it alone, or rename it if it is a class"
        )
    found = Splits(train[0], [*test, *validation, ""][0])
    if not quiet and (others := [path for path in folders if path not in found]):
        tested = f" and {found.held_out} to test" if found.held_out else ""
        _log.warning("using %s to train%s; passing over %s", found.train, tested, some(others))
    return found


def _alike(folders: list[str]) -> bool:
    return all(map(subfolders, folders))
