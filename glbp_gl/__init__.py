"""Fast, exact Local Binary Patterns on OpenGL.

Importing creates no context. Each name is loaded when it is first used, so that a short command
pays only for what it needs.
"""

import importlib
from typing import TYPE_CHECKING, Any

from glbp_gl.errors import (
    BackendError,
    DataError,
    DescriptorError,
    Error,
    ImageError,
    ModelError,
    OptionError,
    OutputError,
    SourceError,
)

if TYPE_CHECKING:
    from glbp_gl.classifier import Classifier, Prediction
    from glbp_gl.cuts import learn_cuts
    from glbp_gl.datasets import read_dataset
    from glbp_gl.extract import codes, features
    from glbp_gl.imagefile import read_image, read_pages
    from glbp_gl.inspector import Inspector
    from glbp_gl.matching import nearest, pairwise_distances
    from glbp_gl.model import load
    from glbp_gl.segmenter import Segmenter

__version__ = "0.2.0"
__all__ = [
    "BackendError",
    "Classifier",
    "DataError",
    "DescriptorError",
    "Error",
    "ImageError",
    "Inspector",
    "ModelError",
    "OptionError",
    "OutputError",
    "Prediction",
    "Segmenter",
    "SourceError",
    "codes",
    "features",
    "learn_cuts",
    "load",
    "nearest",
    "pairwise_distances",
    "read_dataset",
    "read_image",
    "read_pages",
]

_MODULES = {
    "Classifier": "classifier",
    "Inspector": "inspector",
    "Prediction": "classifier",
    "Segmenter": "segmenter",
    "codes": "extract",
    "features": "extract",
    "learn_cuts": "cuts",
    "load": "model",
    "nearest": "matching",
    "pairwise_distances": "matching",
    "read_dataset": "datasets",
    "read_image": "imagefile",
    "read_pages": "imagefile",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
