"""A trained classifier as the contents of a model file, with every constant that it depends on."""

from typing import Any, TypeVar

import numpy as np

from glbp_gl.descriptors.parsing import parse
from glbp_gl.engine.distances import DISTANCES
from glbp_gl.errors import one_of, whole_number
from glbp_gl.extraction.histograms import checked_grid
from glbp_gl.extraction.jobs import checked_cuts
from glbp_gl.images.channels import checked_channels
from glbp_gl.models.classification.augmentation import View
from glbp_gl.models.classification.cues import CUES, TEXTURE, Measures, Meter
from glbp_gl.models.classification.image_statistics import Statistics, Survey
from glbp_gl.models.classification.recipe import FACTS, STATISTICS, Blocks, Facts, Recipe, fact
from glbp_gl.models.classification.rejection import Reach, Strictness
from glbp_gl.models.classification.strangers import Bounds
from glbp_gl.models.classification.trained import METHODS, Lessons, Settings, Trained
from glbp_gl.models.classification.training_set import Samples
from glbp_gl.models.file import Stored
from glbp_gl.models.labels import checked_labels
from glbp_gl.models.pixel_scale import PixelScale

Constants = TypeVar("Constants", Measures, Survey, Strictness, Reach, Bounds, PixelScale)
_QUARTERS = 4


def stored(trained: Trained) -> Stored:
    lessons, method = trained.lessons, trained.method.store()
    recipe, samples = lessons.recipe, lessons.samples
    classes, labels = np.unique(lessons.labels, return_inverse=True)
    header = {
        "descriptor": recipe.plan.name,
        "mapping": recipe.plan.mapping,
        "grid": recipe.grid,
        "channels": recipe.channels,
        "measures": recipe.meter and recipe.meter.measures._asdict(),
        "survey": recipe.survey and recipe.survey._asdict(),
        **lessons.settings._asdict(),
        "fixed_scale": list(lessons.fixed_scale),
        **method.header,
        "reach": trained.reach._asdict(),
        "strictness": trained.strictness._asdict(),
        "bounds": trained.bounds._asdict(),
        "scale": trained.scale._asdict(),
        "least_side": trained.least_side,
        "classes": classes.tolist(),
        "images": samples.names,
    }
    arrays = {**samples.blocks, **method.arrays, "labels": labels.astype(np.int64)}
    arrays |= {name: getattr(samples, name) for name in ("sources", "views", "quarters", "lots")}
    arrays |= {f"cuts{n}": cuts for n, cuts in enumerate(recipe.cuts or [])}
    return Stored(header, arrays | ({"waves": recipe.meter.waves} if recipe.meter else {}))


def restored(file: Stored) -> Trained:
    header, recipe = file.header, _recipe(file)
    settings = Settings(
        one_of("method", header["method"], METHODS),
        whole_number("k", header["k"]),
        one_of("distance", header["distance"], DISTANCES),
        None if header["augment"] is None else bool(header["augment"]),
    )
    samples, classes = _samples(file, recipe), checked_labels(header["classes"])
    labels = classes[file.indices("labels", len(classes), len(samples.names))]
    fixed = [
        whole_number("a class of fixed_scale", n, 0, len(classes)) for n in header["fixed_scale"]
    ]
    lessons = Lessons(settings, recipe, samples, labels, fixed)
    return Trained(
        lessons,
        METHODS[settings.method].restore(lessons.training, file),
        _constants(Reach, header["reach"]) if header["reach"] else None,
        _constants(Strictness, header["strictness"]),
        _constants(Bounds, header["bounds"]) if recipe.survey else Bounds(),
        _constants(PixelScale, header["scale"]) if header["scale"] else lessons.pixel_scale(),
        whole_number("least_side", header["least_side"], 0),
    )


def _recipe(file: Stored) -> Recipe:
    header, meter = file.header, None
    plan = parse(header["descriptor"], header["mapping"])
    cuts = [file.array(f"cuts{n}", np.float32, None) for n in range(len(plan.variances))]
    checked_cuts(plan, cuts)
    if header["measures"] is not None:
        waves = file.array("waves", np.float32, None, None)
        meter = Meter(_constants(Measures, header["measures"]), waves)
    channels = None if header["channels"] is None else checked_channels(header["channels"])
    survey = None if header["survey"] is None else _constants(Survey, header["survey"])
    return Recipe(plan, checked_grid(header["grid"]), cuts, channels, meter, survey)


def _samples(file: Stored, recipe: Recipe) -> Samples:
    names, length = [str(name) for name in file.header["images"]], recipe.length
    features = file.array(TEXTURE, np.float32, None, None)
    rows, bins = features.shape
    blocks = {cue: file.array(cue, np.float32, rows, None) for cue in CUES if cue in file.arrays}
    blocks[FACTS] = file.array(FACTS, np.float64, rows, len(Facts._fields))
    if recipe.survey:
        blocks[STATISTICS] = file.array(STATISTICS, np.float32, rows, len(Statistics._fields))
    samples = Samples(
        blocks,
        file.indices("sources", len(names), rows),
        file.indices("views", len(View), rows),
        file.indices("quarters", _QUARTERS + 1, rows),
        names,
        file.array("lots", np.float64, len(names)),
    )
    own = samples.originals
    ordered = np.array_equal(samples.sources[own], np.arange(len(names)))
    ordered &= not (samples.views[own].any() or samples.quarters[own].any())
    fitting = _fits(blocks, recipe, recipe.meter) if recipe.meter else bins % length == 0
    if not (ordered and fitting) or features.min() < 0 or features.max() > 1:
        raise ValueError("its samples are not histograms of its images")
    return samples


def _fits(blocks: Blocks, recipe: Recipe, meter: Meter) -> bool:
    """Whether the cues have the lengths that these measures give."""
    widths = meter.widths(int(fact(blocks, "bands").max()))
    widths[TEXTURE] += recipe.length
    return widths == {cue: block.shape[1] for cue, block in blocks.items() if cue in CUES}


def _constants(kind: type[Constants], values: Any) -> Constants:
    """Every field must be there, and be what its default is: text, a flag, a count or numbers."""
    found: dict[str, Any] = {name: values[name] for name in kind._fields}
    for name, value in found.items():
        usual = kind._field_defaults.get(name, value if isinstance(value, list) else 0.0)
        if isinstance(usual, bool):
            found[name] = bool(value)
        elif isinstance(usual, int):
            whole_number(name, value, 1, 1 << 16)
        elif not isinstance(usual, str):
            numbers = np.array(value, np.float64)
            shares = "quantile" in name or name == "tail"
            signed = np.min(usual) < 0
            sane = numbers.size and (signed or (numbers >= 0).all()) and np.isfinite(numbers).all()
            if kind is Bounds and numbers.size != np.size(usual):
                raise ValueError(f"{name} has the wrong length")
            if not sane or numbers.ndim != np.ndim(usual) or (shares and numbers.max() > 1):
                raise ValueError(f"{name} is out of range")
            found[name] = numbers.tolist()
    return kind(**found)
