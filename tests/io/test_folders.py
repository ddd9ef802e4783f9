import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from lftool import LFToolError, read, write

PIXELS = np.random.default_rng(0).integers(0, 255, (4, 4, 6, 8, 3), np.uint8)
PARAMETERS = (
    "[intrinsics]\nimage_resolution_x_px = 8\nimage_resolution_y_px = 6\n\n"
    "[extrinsics]\nnum_cams_x = 8\nnum_cams_y = 2\n\n[meta]\n# café\nauthors = 100% Zoë\ndisp_min = -1.5\n"
)
SCHEMES = {
    "unpadded": lambda u, v, n: f"{u + 8}_{v + 8}.bmp",
    "running": lambda u, v, n: f"{n}.png",
    "constant prefix": lambda u, v, n: f"2067_{u + 1:02}_{v + 1:02}.png",
    "prefix and running": lambda u, v, n: f"2067_{n + 1:02}.png",
    "hci": lambda u, v, n: f"input_Cam{n:03}.png",
    "mit": lambda u, v, n: f"dragons-{n + 1:02}.png",
    "gantry": lambda u, v, n: f"out_{u:02}_{v:02}_{40.5 - 30 * u:f}_{-3355.33 + n:f}_.png",
    "gantry, no underscore": lambda u, v, n: f"out_{u:02}_{v:02}_{-780.1 + n:f}_{3.5 - v:f}.png",
    "three numbers": lambda u, v, n: f"IMG_0001_{n + 1:03}_{u + 1:02}_{v + 1:02}.png",
    "jpeg pleno": lambda u, v, n: f"{v:03}_{u:03}.ppm",
    "any case": lambda u, v, n: f"View_{u}_{v}.PNG" if n % 2 else f"view_{u}_{v}.png",
    "signed": lambda u, v, n: f"view_{u - 2}_{v - 2}.tif",
    "x first": lambda u, v, n: f"cam_x{v}_y{u}.png",
    "every other": lambda u, v, n: f"{2 * u}_{2 * v}.png",
    "awkward": lambda u, v, n: f"scène [f1.8] (2) {u} {v}.png",
}


def make(folder, scheme="hci"):
    folder.mkdir(exist_ok=True)
    names = [SCHEMES[scheme](u, v, 4 * u + v) for u, v in np.ndindex(4, 4)]
    for name, view in zip(names, PIXELS.reshape(16, 6, 8, 3), strict=True):
        Image.fromarray(view).save(folder / name)
    return names


@pytest.mark.parametrize("scheme", SCHEMES)
def test_every_naming_scheme_is_read_and_kept(scheme, tmp_path):
    names = make(tmp_path / "in", scheme)
    for other in "All_views.png", "input_Cam007_invalid_ver2.png", "000_000.pgm":
        Image.new("L", (3, 3)).save(tmp_path / "in" / other)
    for other in "license.txt", "gt_disp_lowres.pfm", f"._{names[0]}", "Thumbs.db":
        (tmp_path / "in" / other).write_text("no picture")
    field = read(tmp_path / "in")
    assert_array_equal(field, PIXELS)
    write(field, tmp_path / "out")
    assert {file.name for file in (tmp_path / "out").iterdir()} == {*names, "lftool.json"}
    for number, options in enumerate([{"views": "2x3"}, {"views": "1x4"}, {}]):
        part = read(tmp_path / "in", **options)
        write(part, tmp_path / f"{number}", view_format="ppm" if number else "png")
        assert_array_equal(read(tmp_path / f"{number}"), part)


@pytest.mark.parametrize(("scheme", "gap"), [("hci", "number 6 is missing"), ("unpadded", "row 9 column 10 is")])
def test_gaps_are_named(scheme, gap, tmp_path):
    (tmp_path / make(tmp_path, scheme)[6]).unlink()
    with pytest.raises(LFToolError, match=gap):
        read(tmp_path)


def test_duplicates_are_named(tmp_path):
    make(tmp_path, "running")
    Image.fromarray(PIXELS[0, 0]).save(tmp_path / "03.jpg")
    with pytest.raises(LFToolError, match=r"03\.jpg and 3\.png are duplicates"):
        read(tmp_path)
    assert_array_equal(read(tmp_path, key="*.png"), PIXELS)


def test_a_count_that_is_no_square_is_not_forced(tmp_path):
    (tmp_path / make(tmp_path)[15]).unlink()
    with pytest.raises(LFToolError, match=r"--grid 1x15 .* --grid 3x5 or 5x3"):
        read(tmp_path)
    with pytest.raises(LFToolError, match="number 15 is missing"):
        read(tmp_path, grid="4x4")
    assert read(tmp_path, grid="3x5").grid == (3, 5)


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (None, "truncated"), ("L", "views differ")])
def test_a_bad_view_is_named(content, cause, tmp_path):
    view = tmp_path / make(tmp_path)[5]
    if content == "L":
        Image.new("L", (8, 6)).save(view)
    else:
        view.write_bytes(view.read_bytes()[:-40] if content is None else content)
    with pytest.raises(LFToolError, match=cause) as error:
        read(tmp_path)
    assert view.name in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_parameters_give_the_grid_and_are_rescaled(encoding, newline, tmp_path):
    make(tmp_path / "in")
    (tmp_path / "in" / "Parameters.CFG").write_text(PARAMETERS, encoding, newline=newline)
    field = read(tmp_path / "in")
    assert field.grid == (2, 8)
    write(field.after({"step": "sr"}, np.zeros((2, 8, 12, 16, 3))), tmp_path / "out")
    expected = PARAMETERS.replace("px = 8", "px = 16").replace("px = 6", "px = 12").replace("-1.5", "-3")
    assert (tmp_path / "out" / "parameters.cfg").read_text("cp1252" if encoding == "cp1252" else "utf-8") == expected


def test_ten_bit_ppm_keeps_its_maxval(tmp_path):
    pixels = PIXELS.astype(np.uint16) * 4
    (tmp_path / "in").mkdir()
    for u, v in np.ndindex(4, 4):
        (tmp_path / "in" / f"{v:03}_{u:03}.ppm").write_bytes(b"P6\n8 6\n1023\n" + pixels[u, v].astype(">u2").tobytes())
    field = read(tmp_path / "in")
    assert field.white == 1023
    assert_array_equal(field, pixels)
    write(read(tmp_path / "in", white=500), tmp_path / "out")
    assert (tmp_path / "out" / "001_002.ppm").read_bytes() == (tmp_path / "in" / "001_002.ppm").read_bytes()
    write(field.replace(dtype=np.dtype(np.float32)), tmp_path / "floats.h5")
    write(read(tmp_path / "floats.h5"), tmp_path / "deep", dtype="uint16", view_format="ppm")
    np.testing.assert_allclose(read(tmp_path / "deep"), pixels * (65535 / 1023), atol=0.51)


def test_lossy_views_come_out_as_png(tmp_path):
    write(PIXELS, tmp_path / "in", view_format="jpg")
    write(read(tmp_path / "in"), tmp_path / "out")
    assert len(list((tmp_path / "out").glob("*.png"))) == 16


def test_force_replaces_only_its_own_files_and_never_mixes(tmp_path):
    write(PIXELS, tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(LFToolError, match="--force"):
        write(PIXELS // 2, tmp_path)
    for pixels, options in (PIXELS[:3, :3], {}), (PIXELS, {"view_format": "bmp"}), (PIXELS, {"view_format": "ppm"}):
        with pytest.raises(LFToolError, match="would mix"):
            write(pixels, tmp_path, force=True, **options)
    assert_array_equal(read(tmp_path), PIXELS)
    write(PIXELS // 2, tmp_path, force=True)
    assert_array_equal(read(tmp_path), PIXELS // 2)
    assert (tmp_path / "notes.txt").read_text() == "mine"
