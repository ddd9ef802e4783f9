"""Real files, with no options."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from lftool import LFToolError, read, write

SAMPLES = {
    "IMG_0001_adownsampled_stuv.png": ("lenslet", (5, 5, 256, 256, 3), "uint8"),
    "IMG_0001_adownsampled_uvst.png": ("mosaic", (5, 5, 256, 256, 3), "uint8"),
    "test_lf_4D_gt.png": ("mosaic", (5, 5, 80, 96, 4), "uint8"),
    "test_lf4D_rgb.h5": ("mosaic", (5, 5, 80, 96, 3), "float32"),
    "GreenBuddha_qs7x5a0.5625.jpg": ("quilt", (1, 33, 662, 372, 3), "uint8"),
    "small_greek": ("views", (3, 3, 32, 32, 3), "uint16"),
    "dragon_bunny_50x50.mat": ("views", (5, 5, 50, 50, 3), "uint8"),
    "mito.tif": ("lenslet", (15, 15, 49, 49, 1), "uint16"),
    "lyso.tif": ("lenslet", (15, 15, 72, 39, 1), "uint16"),
    "ret_sphere6_thick1_31mla_17pix.npy": ("lenslet", (17, 17, 31, 31, 1), "float32"),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_loads_with_its_true_layout_and_survives_its_own_format(name, data, tmp_path):
    field = read(data / "formats" / name)
    assert (field.source.layout, field.shape, field.dtype.name) == SAMPLES[name]
    copy = tmp_path / name.replace(".jpg", ".png")
    write(field, copy)
    assert_array_equal(read(copy), field)


def test_views_lie_where_they_should(data):
    image = tifffile.imread(data / "formats" / "lyso.tif")
    assert_array_equal(read(data / "formats" / "lyso.tif").pixels[3, 9, ..., 0], image[3::15, 9::15])
    lenslet = read(data / "formats" / "IMG_0001_adownsampled_stuv.png", layout="lenslet", grid=5)
    mosaic = np.array(read(data / "formats" / "IMG_0001_adownsampled_uvst.png", layout="mosaic", grid=5))
    mosaic[:, 1::2] = mosaic[::-1, 1::2]
    assert_array_equal(np.asarray(lenslet).swapaxes(0, 1), mosaic)


def test_fourier_views_are_no_grid(data):
    with pytest.raises(LFToolError, match=r"3 pages make no square grid.*Fourier"):
        read(data / "formats" / "mito_18_P_0.00um_flip.tif")
