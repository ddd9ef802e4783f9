"""Files made the way that their producers make them."""

import h5py
import imagecodecs
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr
from numpy.testing import assert_array_equal
from PIL import Image

from lftool import LFToolError, LightField, read, write
from lftool.io import tiff
from lftool.io.files import read_series
from lftool.io.naming import result_path
from lftool.packings import pack
from lftool.render import render_scene


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(0).integers(1, 250, shape).astype(dtype)


def doubled(field):
    return field.after({"step": "sr"}, np.asarray(field, np.float32).repeat(2, 2).repeat(2, 3))


def test_basiclfsr(tmp_path):
    high, low = noise(5, 5, 16, 24, 1, dtype="f4") / 255, noise(5, 5, 4, 6, 1, dtype="f4") / 255
    path = tmp_path / "SR_5x5_4x" / "EPFL" / "scene.h5"
    path.parent.mkdir(parents=True)
    with h5py.File(path, "w") as file:
        file["Lr_SAI_y"], file["Hr_SAI_y"] = pack(low, "mosaic")[..., 0].T, pack(high, "mosaic")[..., 0].T
        file["Sr_SAI_cbcr"] = np.zeros((2, 120, 80), "f4")
    assert_array_equal(read(path), high)
    assert_array_equal(read(path, low_resolution=True), low)
    write(doubled(read(path, low_resolution=True)), tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert list(file) == ["LF"]
        assert file["LF"].shape == (5, 5, 8, 12, 1)


def test_old_hci_keeps_its_other_contents(tmp_path):
    pixels = noise(3, 3, 8, 10, 3)
    with h5py.File(tmp_path / "lf.h5", "w") as file:
        file["LF"], file["GT_DEPTH"], file["notes/text"] = pixels, np.ones((3, 3, 8, 10)), "kept"
        file.attrs.update(vRes=[3], hRes=[3], yRes=[8], xRes=[10], dH=[0.1], focalLength=[9.0], name="buddha")
    field = read(tmp_path / "lf.h5")
    assert_array_equal(field, pixels)
    write(doubled(field), tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert (file["LF"].shape, file["GT_DEPTH"].shape) == ((3, 3, 16, 20, 3), (3, 3, 8, 10))
        assert [file.attrs[name][0] for name in ("yRes", "xRes", "dH", "focalLength")] == [16, 20, 0.1, 18]
        assert (file.attrs["name"], file["notes/text"][()]) == ("buddha", b"kept")


def test_openlf_stays_openlf(tmp_path):
    pixels = noise(3, 2, 8, 10, 3, dtype="f4")
    with h5py.File(tmp_path / "lf.h5", "w") as file:
        for channel, name in enumerate("rgb"):
            file[f"LF/{name}"] = pack(pixels, "mosaic")[..., channel]
        file["LF"].attrs.update(cams_v=3, cams_h=2, height=24, width=20)
    write(doubled(read(tmp_path / "lf.h5")), tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as file:
        assert file["LF/g"].shape == (48, 40)
        assert dict(file["LF"].attrs) == {"cams_v": 3, "cams_h": 2, "height": 48, "width": 40}
    assert_array_equal(np.asarray(read(tmp_path / "out.h5"))[:, :, ::2, ::2], pixels)


def test_lftoolbox_v73_has_a_weight_and_keeps_its_cells(tmp_path):
    pixels, path = noise(3, 5, 8, 10, 4, dtype="u2"), tmp_path / "IMG__Decoded.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("LF", data=pixels.T, compression="gzip").attrs["MATLAB_class"] = np.bytes_("uint16")
        file["#refs#/a"] = np.full((9, 9, 9, 9), 7.0)
        file.create_dataset("LFMetadata/cell", data=[file["#refs#/a"].ref], dtype=h5py.ref_dtype)
    with path.open("r+b") as raw:
        raw.write(b"MATLAB 7.0 MAT-file")
    field = read(path)
    assert (field.extra, field.colour, field.white) == ("weight", "rgb", 65535)
    assert_array_equal(field, pixels)
    write(doubled(field), tmp_path / "out.mat")
    assert (tmp_path / "out.mat").read_bytes().startswith(b"MATLAB 7.0")
    with h5py.File(tmp_path / "out.mat") as file:
        assert_array_equal(file["LF"][:].T[:, :, ::2, ::2], pixels)
        assert file[file["LFMetadata/cell"][0]][0, 0, 0, 0] == 7


def test_a_field_too_large_for_v5_is_written_as_v73(tmp_path, monkeypatch):
    monkeypatch.setattr("lftool.io.matlab.V5_BYTES", 10)
    pixels = noise(3, 2, 8, 10, 3, dtype="f4")
    write(pixels, tmp_path / "f.mat")
    assert scipy.io.matlab.matfile_version(tmp_path / "f.mat") == (2, 0)
    with h5py.File(tmp_path / "f.mat") as file:
        assert file["LF"].attrs["MATLAB_class"] == b"single"
    assert_array_equal(read(tmp_path / "f.mat"), pixels)


@pytest.mark.parametrize("kind", ["plain", "struct", "colours"])
def test_matlab_v5_keeps_its_variables(kind, tmp_path):
    pixels = noise(3, 3, 7, 9, 3)
    variables = {
        "plain": {"lightField": pixels},
        "struct": {"LF": {"LF": pixels, "size": 5.0}},
        "colours": {f"lf{name}": pixels[..., channel].swapaxes(2, 3) for channel, name in enumerate("rgb")},
    }[kind]
    scipy.io.savemat(tmp_path / "f.mat", {**variables, "note": "kept"}, do_compression=True)
    field = read(tmp_path / "f.mat")
    assert_array_equal(field, pixels)
    write(doubled(field), tmp_path / "out.mat")
    out = scipy.io.loadmat(tmp_path / "out.mat", simplify_cells=True)
    assert out["note"] == "kept"
    assert variables.keys() < out.keys()
    assert kind != "struct" or out["LF"]["size"] == 5
    assert kind != "colours" or out["lfb"].shape == (3, 3, 18, 14)
    assert_array_equal(read(tmp_path / "out.mat"), doubled(field))


@pytest.mark.parametrize("axes", ["uvhw", "uvhwc", "uvchw", "hwuvc", "hwuv", "nhw", "nhwc", "nchw"])
def test_a_bare_array_in_any_clear_order(axes, tmp_path):
    pixels = noise(5, 5, 40, 48, 3 if "c" in axes else 1)
    array, own = (pack(pixels, "stack"), "nhwc") if "n" in axes else (pixels, "uvhwc")
    np.save(tmp_path / "f.npy", np.asfortranarray(np.einsum(f"{own}->{axes}", array)).astype(">u2"))
    assert_array_equal(read(tmp_path / "f.npy"), pixels)


def test_unclear_axes_and_keys_are_asked_for(tmp_path):
    np.savez_compressed(tmp_path / "f.npz", one=noise(3, 5, 5, 40, 48), two=noise(2, 2, 8, 8), note="kept")
    with pytest.raises(LFToolError, match=r"--key from one \(3, 5, 5, 40, 48\), two"):
        read(tmp_path / "f.npz")
    with pytest.raises(LFToolError, match="--axes cuvhw or --axes tuvhw"):
        read(tmp_path / "f.npz", key="one")
    write(doubled(read(tmp_path / "f.npz", key="one", axes="cuvyx")), tmp_path / "out.npz")
    out = np.load(tmp_path / "out.npz")
    assert (out["one"].shape, out["two"].shape, out["note"]) == ((3, 5, 5, 80, 96), (2, 2, 8, 8), "kept")


def test_eslf_is_padded_and_keeps_16_bits_and_alpha(tmp_path):
    pixels = noise(14, 14, 4, 5, 4, dtype="u2") * 257 + 1
    (tmp_path / "bikes_1_eslf.png").write_bytes(imagecodecs.png_encode(pack(pixels, "lenslet")[:-3, :-2].copy()))
    pixels[-3:, :, -1], pixels[:, -2:, :, -1] = 0, 0
    field = read(tmp_path / "bikes_1_eslf.png")
    assert (field.extra, field.colour) == ("alpha", "rgb")
    assert_array_equal(field, pixels)


def test_a_quilt_starts_at_the_bottom_left(tmp_path):
    pixels = noise(1, 5, 16, 24, 3)
    write(pixels, tmp_path / "a_qs3x2a1.5.bmp")
    image = np.asarray(Image.open(tmp_path / "a_qs3x2a1.5.bmp"))
    assert_array_equal(image[16:, :24], pixels[0, 0])
    assert_array_equal(image[:16, 24:48], pixels[0, 4])
    assert_array_equal(read(tmp_path / "a_qs3x2a1.5.bmp"), pixels)
    assert result_path(read(tmp_path / "a_qs3x2a1.5.bmp", views="1x3"), None, "x2").name == "a_x2_qs2x2a1.5.bmp"
    with pytest.raises(LFToolError, match="--views 1x3"):
        write(noise(3, 3, 4, 4), tmp_path / "b_qs3x3a1.png")


@pytest.mark.parametrize("how", [{}, {"imagej": True}, {"compression": "zlib"}, {"metadata": None}, {"byteorder": ">"}])
@pytest.mark.parametrize("loaded_bytes", [0, 1 << 20])
def test_a_stack_of_views_stays_a_stack(how, loaded_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(tiff, "LOADED_BYTES", loaded_bytes)
    pixels = noise(3, 3, 8, 10, 1, dtype="u2")
    tifffile.imwrite(tmp_path / "f.tif", pixels.reshape(9, 8, 10), **how)
    field = read(tmp_path / "f.tif", lazy=True)
    assert_array_equal(field, pixels)
    write(doubled(field), tmp_path / "out.tif")
    assert tifffile.imread(tmp_path / "out.tif").shape == (9, 16, 20)


def test_pages_appended_one_by_one(tmp_path):
    pixels = noise(3, 3, 8, 10, 1)
    for page in pixels.reshape(9, 8, 10):
        tifffile.imwrite(tmp_path / "f.tif", page, append=True)
    assert_array_equal(read(tmp_path / "f.tif"), pixels)


@pytest.mark.parametrize("shape", [(3, 3, 8, 10), (5, 5, 8, 10), (5, 5, 8, 10, 3), (4, 4, 8, 10), (9, 9, 8, 10)])
@pytest.mark.filterwarnings("ignore:.*stored as RGB")
def test_an_array_given_to_tifffile_without_axes(shape, tmp_path):
    tifffile.imwrite(tmp_path / "f.tif", noise(*shape))
    assert_array_equal(read(tmp_path / "f.tif"), LightField.of(noise(*shape)))


@pytest.mark.parametrize("name", ["f.tif", "f.ome.tif"])
def test_a_foreign_hyperstack_is_a_series_of_fluorescence_fields(name, tmp_path):
    pixels = noise(4, 9, 3, 8, 10, dtype="u2")
    about = {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5} if "ome" in name else {"unit": "um", "finterval": 2.5}
    how = {"imagej": "ome" not in name, "resolution": (2, 2), "photometric": "minisblack"}
    tifffile.imwrite(tmp_path / name, pixels, metadata={"axes": "TZCYX", **about}, **how)
    frames = read_series(tmp_path / name)
    assert (len(frames), frames[1].grid, frames[1].colour, frames[1].pixel_size) == (4, (3, 3), "separate", (0.5, 0.5))
    write([doubled(frame) for frame in frames], tmp_path / f"out{name}")
    with tifffile.TiffFile(tmp_path / f"out{name}") as file:
        assert file.series[0].axes == "TZCYX"
        assert_array_equal(file.asarray()[..., ::2, ::2], pixels)
        if "ome" in name:
            assert 'PhysicalSizeX="0.25"' in file.ome_metadata
        else:
            assert (file.imagej_metadata["finterval"], file.pages.first.resolution) == (2.5, (4, 4))


def test_lenslet_frames_over_time(tmp_path):
    pixels = noise(4, 3, 3, 8, 10, 1)
    images = np.stack([pack(frame, "lenslet")[..., 0] for frame in pixels])
    tifffile.imwrite(tmp_path / "f.tif", images, photometric="minisblack")
    assert_array_equal(list(read_series(tmp_path / "f.tif", layout="lenslet", grid=3)), pixels)


def test_a_square_number_of_lenslet_frames_is_not_a_grid(tmp_path):
    scene = render_scene(size=(48, 48), disparity=(-1, 1))
    tifffile.imwrite(tmp_path / "f.tif", np.stack([pack(scene.pixels, "lenslet")[..., 1]] * 9))
    with pytest.raises(LFToolError, match="--layout lenslet for a time series"):
        read(tmp_path / "f.tif")
    assert [frame.grid for frame in read_series(tmp_path / "f.tif", layout="lenslet")] == [(5, 5)] * 9


@pytest.mark.parametrize(("dtype", "channels", "axes"), [("u1", 3, "TZYXS"), ("u2", 3, "TZCYX"), ("f4", 1, "TZYX")])
def test_our_tiff_is_an_imagej_hyperstack(dtype, channels, axes, tmp_path):
    write(noise(3, 3, 8, 10, channels, dtype=dtype), tmp_path / "f.tif")
    with tifffile.TiffFile(tmp_path / "f.tif") as file:
        assert (file.is_imagej, file.series[0].axes, len(file.pages)) == (True, axes, 27 if "C" in axes else 9)


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_keeps_its_metadata_and_loses_its_stale_pyramid(version, tmp_path):
    pixels = noise(1, 2, 9, 8, 10, dtype="u2")
    root = zarr.create_group(tmp_path / "f.zarr", zarr_format=version)
    root["0"], root["1"], root["extra"] = pixels, pixels[..., ::2, ::2], np.arange(3)
    axes = [{"name": name} | ({"unit": "micrometer"} if name in "yx" else {}) for name in "tczyx"]
    levels = [{"path": f"{n}", "coordinateTransformations": [{"scale": [1, 1, 1, 2**n, 2**n]}]} for n in (0, 1)]
    root.attrs.update(multiscales=[{"axes": axes, "datasets": levels}], owner="lab")
    field = read(tmp_path / "f.zarr")
    assert (field.shape, field.pixel_size, field.pixel_unit) == ((3, 3, 8, 10, 2), (1, 1), "µm")
    write(doubled(field), tmp_path / "out.zarr")
    out = zarr.open(tmp_path / "out.zarr", mode="r")
    assert (sorted(out), out.attrs["owner"]) == (["0", "extra"], "lab")
    (level,) = out.attrs["multiscales"][0]["datasets"]
    assert level["coordinateTransformations"][0]["scale"] == [1, 1, 1, 0.5, 0.5]
    assert_array_equal(out["0"][..., ::2, ::2], pixels)
    assert_array_equal(read(tmp_path / "out.zarr"), doubled(field))


def test_channels_are_colour_only_where_something_says_so(tmp_path):
    np.save(tmp_path / "f.npy", noise(2, 2, 8, 8, 4))
    assert (read(tmp_path / "f.npy").colour, read(tmp_path / "f.npy").extra) == ("separate", None)
    write(read(tmp_path / "f.npy", channels="rgb"), tmp_path / "rgba.h5")
    assert (read(tmp_path / "rgba.h5").colour, read(tmp_path / "rgba.h5").extra) == ("rgb", "alpha")
    assert read(tmp_path / "rgba.h5", channels="separate").signal_channels == 4


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(noise(8, 16, 3)).save(tmp_path / "photo.JPG", exif=exif)
    assert read(tmp_path / "photo.JPG", grid="1x1").shape == (1, 1, 16, 8, 3)


def test_recorded_levels_lapse_when_another_program_changes_the_type(tmp_path):
    write(LightField.of(noise(2, 2, 8, 8, 3, dtype="u2"), white=4095), tmp_path / "f.h5")
    with h5py.File(tmp_path / "f.h5", "r+") as file:
        del file["LF"]
        file["LF"] = noise(2, 2, 8, 8, 1)
    assert (read(tmp_path / "f.h5").white, read(tmp_path / "f.h5").colour) == (255, "separate")


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_wide_integers_keep_their_brightness_in_8_bits(tmp_path, dtype):
    pixels = noise(3, 3, 8, 8, 3, dtype=dtype)
    np.save(tmp_path / "a.npy", pixels)
    write(read(tmp_path / "a.npy"), tmp_path / "a.png", dtype="uint8")
    assert_array_equal(read(tmp_path / "a.png"), pixels)
    pixels[0, 0, 0, 0] = 300
    with pytest.raises(LFToolError, match="give --white"):
        write(pixels, tmp_path / "b.png", dtype="uint8")


@pytest.mark.parametrize("mode", ["CMYK", "YCbCr", "LAB"])
def test_a_tiff_in_another_colour_space_is_not_taken_for_rgb(tmp_path, mode):
    Image.new(mode, (8, 8)).save(tmp_path / "a.tif")
    with pytest.raises(LFToolError, match="save it as RGB"):
        read(tmp_path / "a.tif", grid="1x1")


@pytest.mark.parametrize(("shape", "axes"), [((4, 4, 8, 9), "uvhw"), ((5, 5, 8, 9, 3), "uvhwc")])
def test_a_grid_saved_for_imagej_without_axes_is_told_the_axes_that_read_it(tmp_path, shape, axes):
    tifffile.imwrite(tmp_path / "a.tif", noise(*shape), imagej=True)
    with pytest.raises(LFToolError, match=rf"--axes {axes}\b"):
        read(tmp_path / "a.tif")
    assert_array_equal(np.squeeze(read(tmp_path / "a.tif", axes=axes)), noise(*shape))


def test_a_tiff_keeps_the_names_and_colours_of_its_channels(tmp_path):
    channels = {"Name": ["β-tubulin <GFP>", "DAPI"], "Color": [16711935, 65535]}
    tifffile.imwrite(tmp_path / "a.ome.tif", noise(9, 2, 8, 8), metadata={"axes": "ZCYX", "Channel": channels})
    write(doubled(read(tmp_path / "a.ome.tif")), tmp_path / "b.ome.tif")
    kept = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "b.ome.tif"))["OME"]["Image"]["Pixels"]["Channel"]
    assert {name: [channel[name] for channel in kept] for name in channels} == channels
    luts = list(noise(2, 3, 256))
    tifffile.imwrite(tmp_path / "a.tif", noise(9, 2, 8, 8), imagej=True, metadata={"axes": "ZCYX", "LUTs": luts})
    write(doubled(read(tmp_path / "a.tif")), tmp_path / "b.tif")
    with tifffile.TiffFile(tmp_path / "b.tif") as file:
        assert_array_equal(file.imagej_metadata["LUTs"], luts)


def test_a_series_of_wide_integers_has_one_white(tmp_path):
    np.save(tmp_path / "a.npy", np.stack([gain * noise(3, 3, 8, 8, 1, dtype=np.int32) for gain in (9, 1)]))
    assert read_series(tmp_path / "a.npy")[1].white == 65535
