"""A format 1 classifier as format 3, with the constants that glbp 0.2.0 held in its code."""

import numpy as np

from glbp_gl.models.file import Stored

_HEADER = {
    "channels": "grey",
    "measures": None,
    "survey": None,
    "fixed_scale": [],
    "to_sphere": 0.7,
    "grey_is_a_colour": False,
    "stages": [{"cues": {"texture": 1}, "sharpness": 14}],
    "steepness": 8,
    "sharpness": 1,
    "strictness": {
        "probes": 128,
        "rows": 2048,
        "quantile": 0.95,
        "others_margin": 1.2,
        "copies_margin": 1.05,
        "borrowed": 2,
        "within_reach": False,
    },
    # It had none of these, and no answer that it gave depends on them.
    "reach": None,
    "scale": None,
    "least_side": 0,
}
#: Rows, columns, bands, coloured, white, mean and off_scale. Sizes were not kept, so are guessed.
_FACTS = 128.0, 128.0, 1.0, 0.0, 1.0, 0.0, 0.0


def migrated(stored: Stored) -> Stored:
    features = stored.array("features", np.float32, None, None)
    sources = stored.indices("sources", len(features), len(features))
    empty = np.empty(0, np.float32)
    arrays = {
        **stored.arrays,
        "texture": features,
        "facts": np.tile(_FACTS, (len(features), 1)),
        # Copies are told apart only to choose between them, which these models never do.
        "views": (np.diff(sources, prepend=-1) == 0).astype(np.int64),
        "quarters": np.zeros(len(features), np.int64),
        "lots": np.zeros(sources.max() + 1),
        "settled": np.ones(len(stored.header["classes"]), np.int64),
        "offsets0": empty,
        "gains0": empty,
    }
    if "weights" in stored.arrays:
        arrays["coefficients0"] = stored.arrays["weights"]
    return Stored(stored.header | _HEADER | {"augment": bool(stored.header["augment"])}, arrays)
