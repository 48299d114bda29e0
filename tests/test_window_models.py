"""Segmentation and inspection."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from support import noise, texture

import glbp_gl as glbp
from glbp_gl.app.bench import accuracy, cases
from glbp_gl.app.media.sample import NAMES
from glbp_gl.boxes import components
from glbp_gl.mosaics import random_regions

SEEN = [texture(name, side=512)[:240] for name in NAMES]
UNSEEN = [texture(name, 256, 100, 256) for name in NAMES]
TRUTH = random_regions(np.random.default_rng(0), 256, 3) * 2
MOSAIC = np.choose(TRUTH, UNSEEN)


@pytest.fixture(scope="module")
def painter():
    return glbp.Segmenter().fit(SEEN, NAMES)


@pytest.fixture(scope="module")
def checker():
    return glbp.Inspector().fit([SEEN[1]])


def test_a_mosaic_is_segmented_alike_on_every_backend(painter, backend, tmp_path):
    painter.save(tmp_path / "m.glbp")
    labels = glbp.load(tmp_path / "m.glbp", backend=backend).predict(MOSAIC)
    assert np.mean(labels == TRUTH) > 0.96
    assert np.mean(labels == painter.predict(MOSAIC)) > 0.9999
    assert painter.shares(labels) == [
        (n, name, np.mean(labels == n)) for n, name in enumerate(NAMES)
    ]


def test_boundaries_do_not_follow_the_cells(painter):
    columns = np.nonzero(np.diff(painter.predict(MOSAIC)))[1]
    assert np.bincount(columns % 4).min() > len(columns) / 8


def test_another_pixel_type_gives_the_same_picture(painter):
    for image in (MOSAIC * np.uint16(257), (MOSAIC / 255).astype(np.float32)):
        assert np.mean(painter.predict(image) == painter.predict(MOSAIC)) > 0.995


def test_training_from_a_mask_with_unlabelled_parts():
    mask = np.where(np.arange(256) < 200, TRUTH + 7, -1)
    model = glbp.Segmenter().fit([MOSAIC], [mask])
    assert model.classes_.tolist() == [7, 9, 11]
    other = np.choose(
        TRUTH[::-1], [image[:, :256] for image in (np.vstack([s, s])[:256] for s in SEEN)]
    )
    assert np.mean(model.classes_[model.predict(other)] == TRUTH[::-1] + 7) > 0.94
    with pytest.raises(glbp.DataError, match="mask of image 0"):
        model.fit([MOSAIC], [mask[1:]])


def test_a_texture_like_no_class_is_unknown():
    labels = glbp.Segmenter(reject=True).fit(SEEN[:3], NAMES[:3]).predict(MOSAIC)
    assert np.mean(labels[TRUTH == 4] == -1) > 0.85
    assert np.mean(labels[TRUTH < 4] == TRUTH[TRUTH < 4]) > 0.92


def test_defects_are_caught_and_boxed_and_relit_good_images_pass(checker):
    cloth, others = cases.Texture([], [UNSEEN[1]]), [cases.Texture([], [UNSEEN[3]])]
    for kind, image, mask in cases.inspections(cloth, others, 2, 0):
        if kind not in ("patch", "blur", "good"):  # moss has marks like the others of its own
            continue
        result = checker.inspect(image)
        assert result.passed == (kind == "good") == (not result.defects), kind
        assert result.score == result.heat.max()
        if mask.any():
            x, y, width, height, _ = result.defects[0]
            assert mask[y : y + height, x : x + width].sum() > 0.5 * mask.sum()
            assert accuracy.auroc(result.heat, mask) > 0.97


@pytest.mark.parametrize(
    "convert",
    [np.asarray, lambda a: a + np.uint16(30_000), lambda a: a / 99 + 273],
    ids=["8-bit", "pedestal", "kelvin"],
)
def test_scratches_and_stains_in_any_units(convert):
    model = glbp.Inspector().fit([convert(SEEN[1])])
    scratched, stained = UNSEEN[1].copy(), UNSEEN[1].copy()
    scratched[np.arange(60, 180)[:, None], np.arange(60, 180)[:, None] // 2 + [50, 51]] = 255
    stained[100:150, 100:150] //= 2
    assert [model.inspect(convert(a)).passed for a in (UNSEEN[1], scratched, stained)] == [
        True,
        False,
        False,
    ]


def test_a_wholly_wrong_or_blank_surface_fails(checker):
    assert not any(checker.inspect(image).passed for image in (UNSEEN[0], UNSEEN[0] * 0))


def test_scores_survive_saving_on_every_backend(checker, backend, tmp_path):
    checker.save(tmp_path / "m.glbp")
    heat = glbp.load(tmp_path / "m.glbp", backend=backend).score(MOSAIC[:99, :131])
    assert (heat.shape, heat.dtype) == ((99, 131), np.float32)
    assert np.allclose(heat, checker.score(MOSAIC[:99, :131]), rtol=1e-3, atol=1e-3)


def test_bad_input(checker):
    with pytest.raises(glbp.ImageError, match="18×18"):
        checker.score(noise(17, 99))
    with pytest.raises(glbp.DescriptorError, match="bins"):
        glbp.Inspector("mrelbp").fit(SEEN)
    with pytest.raises(glbp.DataError, match="no images"):
        glbp.Inspector().fit([])


@given(st.integers(0, 999), st.integers(20, 200))
def test_boxes_are_scipys(seed, level):
    mask = noise(12, 15, seed) < level
    found = ndimage.find_objects(ndimage.label(mask, np.ones((3, 3)))[0])
    assert sorted(components(mask)) == sorted((y.start, x.start, y.stop, x.stop) for y, x in found)
