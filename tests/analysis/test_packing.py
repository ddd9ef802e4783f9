import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from support import scene

from lftool.analysis import lenslets as lenslets_module
from lftool.analysis.packing import find_packing
from lftool.errors import LFToolError
from lftool.packings import pack


def photograph():
    return Image.fromarray((scene((1, 1), (240, 320))[0, 0] * 255).astype(np.uint8))


def compressed(image, quality):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer)


def lenslets(pitch):
    """Counts on an offset, behind round lenslets."""
    radius = np.hypot(*np.indices((pitch, pitch)) - (pitch - 1) / 2) / pitch
    pupil = np.clip((0.5 - radius) * 8, 0, 1)[..., None, None, None]
    light = 800 * pupil * scene((pitch, pitch), (40, 48), disparity=(-0.2, 0.3))[..., :1]
    return pack(100 + np.random.default_rng(0).poisson(light), "lenslet").astype(np.uint16)


@pytest.mark.parametrize("sigma", [0, 15])
@pytest.mark.parametrize("layout", ["lenslet", "mosaic"])
@pytest.mark.parametrize("grid", [(2, 2), (3, 3), (5, 5), (4, 6), (9, 3), (8, 8), (21, 21)])
def test_layout_and_grid_are_found(grid, layout, sigma):
    image = pack(scene(grid, (48, 64), disparity=(0.3, 1.2)), layout)
    image = image + np.random.default_rng(0).normal(0, sigma / 255, image.shape)
    assert find_packing(image) == find_packing(image, layout) == find_packing(image, grid=grid) == (layout, grid)


def test_what_was_found_is_said(caplog):
    with caplog.at_level("INFO"):
        find_packing(pack(scene(), "mosaic"))
    assert "mosaic image of 5x5 views" in caplog.text


def test_an_eslf_image_may_end_within_a_lenslet():
    assert find_packing(lenslets(14)[:-3, :-5]) == ("lenslet", (14, 14))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda image: ndimage.zoom(image, 15.38 / 15, order=1),
        lambda image: ndimage.zoom(image, 15.5 / 15, order=1),
        lambda image: ndimage.rotate(image, 0.5, reshape=False, order=1)[15:-15, 15:-15],
        lambda image: ndimage.rotate(image, 4, reshape=False, order=1)[30:-30, 30:-30],
        lambda image: image[6:-9, 4:-11],
    ],
)
def test_an_unrectified_frame_is_told_to_be_rectified(spoil):
    image = lenslets(15)
    assert find_packing(image) == ("lenslet", (15, 15))
    with pytest.raises(LFToolError, match="rectify"):
        find_packing(spoil(image[..., 0])[..., None])


@pytest.mark.parametrize(
    "change",
    [
        lambda image: image,
        lambda image: compressed(image, 15),
        lambda image: image.resize((640, 480), Image.Resampling.BICUBIC),
        lambda image: image.resize((1600, 1200), Image.Resampling.NEAREST),
        lambda image: image.resize((1, 1)),
        lambda image: np.zeros((100, 100, 3)),
        lambda image: np.kron(np.indices((8, 8)).sum(0) % 2, np.ones((25, 25)))[..., None],
    ],
)
def test_a_single_picture_is_refused(change):
    with pytest.raises(LFToolError, match="--grid 1x1"):
        find_packing(np.asarray(change(photograph())))


def test_a_grid_that_fits_neither_layout_is_refused():
    with pytest.raises(LFToolError, match="neither"):
        find_packing(np.asarray(photograph()), grid=(5, 5))


def test_a_quilt_is_not_taken_for_a_mosaic():
    image = pack(scene((1, 20), (48, 64)).reshape(4, 5, 48, 64, 3)[::-1], "mosaic")
    with pytest.raises(LFToolError, match="--layout quilt --grid 4x5"):
        find_packing(image)
    assert find_packing(image, "mosaic") == ("mosaic", (4, 5))


@pytest.mark.parametrize(
    ("name", "layout", "pitch"),
    [
        ("IMG_0001_adownsampled_stuv.png", "lenslet", 5),
        ("IMG_0001_adownsampled_uvst.png", "mosaic", 5),
        ("test_lf_4D_gt.png", "mosaic", 5),
        ("mito.tif", "lenslet", 15),
        ("lyso.tif", "lenslet", 15),
        ("ret_sphere6_thick1_31mla_17pix.npy", "lenslet", 17),
    ],
)
def test_real_files(data, name, layout, pitch):
    path = data / "formats" / name
    image = {".npy": np.load, ".tif": tifffile.imread, ".png": Image.open}[path.suffix](path)
    assert find_packing(np.atleast_3d(image)) == (layout, (pitch, pitch))


@pytest.mark.parametrize("turned", [False, True])
def test_an_even_pitch_is_not_taken_for_two(turned, monkeypatch):
    """Where the longer period goes unseen, the other side's 2 is tried, and fits."""
    grid = (8, 2) if turned else (2, 8)
    monkeypatch.setattr(lenslets_module, "fundamental", lambda profiles: 2)
    with pytest.raises(LFToolError, match="--grid {}x{}".format(*grid)):
        find_packing(pack(scene(grid, (48, 64), disparity=(0.3, 1.2)), "lenslet"))
