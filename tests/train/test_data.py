from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image

from lftool import LightField, registry
from lftool.quality.degrade import degrade
from lftool.render import render_scene
from lftool.train.captures import noise_scenes
from lftool.train.noise import add_noise, clipped
from lftool.train.options import Effort
from lftool.train.patches import Draw, cut, cut_and_turn
from lftool.train.rendered import render_patch
from lftool.train.scenes import Scene, as_seen, clean_scenes, hold_out, lit_box
from lftool.train.store import Store
from lftool.train.textures import Textures, read_photos

CPU = torch.device("cpu")


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path)) as store:
        yield store


def plane(store, grid=(5, 7), size=(40, 50), zooms=(1,)):
    """A scene at a disparity of one pixel, whose two channels say which point of it each pixel shows."""
    layers = []
    for zoom in zooms:
        u, v, y, x = np.indices((*grid, size[0] * zoom, size[1] * zoom))
        points = torch.from_numpy(np.stack([y // zoom - u, x // zoom - v], -1))
        layers.append(store.add(grid, points.flatten(0, 1)))
    return Scene("plane", tuple(layers), range(size[0]), 1, None)


def test_turned_and_sheared_patches_have_one_disparity_on_both_axes(store):
    scene, seen = plane(store), set()
    for key in range(200):
        patch = cut_and_turn(scene, (3, 2 + key % 4), 16, 0.7, Draw.of([key], CPU)).numpy()
        assert patch.shape == (3, 2 + key % 4, 16, 16, 2)
        down, across = (
            np.diff(patch, axis=a).sum(-1).mean() / np.diff(patch, axis=a + 2).sum(-1).mean() for a in (0, 1)
        )
        assert down == across
        seen.add((down, *(patch[0, 0, 1, 0] - patch[0, 0, 0, 0]), *(patch[0, 0, 0, 1] - patch[0, 0, 0, 0])))
    assert len({turn[1:] for turn in seen}) == 8
    assert {-2, -1, 0, 1, 2} < {turn[0] for turn in seen}


def test_the_layers_of_a_pair_are_cut_alike(store):
    scene = plane(store, zooms=(1, 2))
    for key in range(30):
        small, large = cut(scene, (3, 3), 12, 0.7, Draw.of([key], CPU))
        assert torch.equal(small, large[:, :, ::2, ::2])


def test_no_training_patch_touches_the_rows_that_are_held_out(store):
    rows = store.add((3, 3), [torch.arange(64.0)[:, None, None].expand(64, 40, 1)] * 9)
    (kept,), (held,) = hold_out([[Scene("rows", (rows,), range(64), 2, None)]], 16)
    for scene, wanted in (kept, range(48)), (held, range(48, 64)):
        patches = [cut(scene, (3, 3), 12, 0.7, Draw.of([key], CPU))[0] for key in range(60)]
        assert torch.stack(patches).unique().tolist() == list(wanted)
    fields = [[replace(kept, name=str(number))] for number in range(13)]
    kept, held = hold_out(fields, 16)
    assert [scene.name for scene in held] == ["5", "11"]
    assert len(kept) == 11


def test_a_file_as_users_save_it_gives_the_scene_of_a_clean_one(store, caplog):
    caplog.set_level("WARNING", "lftool")
    clean = np.asarray(render_scene((5, 5), (64, 64), seed=1))
    saved = np.pad(np.rint(clean[::-1] * 65535).astype(np.uint16), [(1, 1), (1, 1), (0, 0), (0, 0), (0, 0)])
    (scene,) = clean_scenes("s", LightField.of(saved), registry.get_method("sr"), 2, "20", store)
    pixels = scene.layers[0].mapped()
    assert min(abs(pixels - clean).max(), abs(pixels[::-1, ::-1] - clean).max()) < 2e-3
    assert scene.sigma == pytest.approx(20 / 255)


def test_the_lit_box_of_a_round_pupil_is_the_square_inside_it():
    assert lit_box(np.hypot(*(np.indices((15, 15)) - 7)) < 6) == (slice(3, 12), slice(3, 12))


@pytest.mark.parametrize("kind", ["white", "poisson", "lenslet", "mixed"])
@pytest.mark.parametrize("channels", [1, 3])
def test_the_sigma_map_is_that_of_the_noise(scene, kind, channels, monkeypatch):
    monkeypatch.setattr("lftool.train.noise.DOUBT", 0)
    clean = torch.from_numpy(scene[..., :channels])
    for key in range(4):
        noisy, sigma, _ = add_noise(clean, kind, 0.05, False, Draw.of([key], CPU))
        noise, sigma = as_seen(noisy - clean, sigma, channels)
        assert (noise / sigma).std((0, 1, 2, 3)).numpy() == pytest.approx(1, abs=0.15)


def test_the_target_of_clipped_noise_is_its_mean():
    clean = torch.tensor([0, 0.05, 0.5, 0.95, 1]).view(5, 1, 1, 1, 1).expand(5, 1, 200, 200, 1)
    noisy, sigma, mean = clipped(clean, 0.1, Draw.of([0], CPU))
    torch.testing.assert_close(noisy.mean((1, 2, 3, 4)), mean[:, 0, 0, 0, 0], atol=0.002, rtol=0)
    torch.testing.assert_close(noisy.std((1, 2, 3, 4)), sigma.mean((1, 2, 3, 4)), atol=0, rtol=0.05)


def test_rendered_patches_have_the_same_parallax_on_both_axes():
    agreeing = 0
    for key in range(12):
        patch = render_patch((3, 3), 48, 1, 0, Textures(), Draw.of([key], CPU))[..., 0]
        soft = torch.nn.functional.avg_pool2d(patch, 7, 1).numpy()
        du, dv, dy, dx = (part[1, 1] for part in np.gradient(soft))
        agreeing += np.square(du * dx - dv * dy).sum() < np.square(du * dx + dv * dy).sum()
    assert agreeing == 12


def test_photographs_of_any_depth_and_size_texture_scenes(store, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.fromarray(np.full((3, 5), 32768, np.uint16)).save(tmp_path / "photos/grey.PNG")
    Image.new("RGBA", (2600, 40), (128, 128, 128, 255)).save(tmp_path / "photos/wide.png")
    (tmp_path / "photos/notes.txt").write_text("no picture")
    photos = read_photos(tmp_path / "photos", store)
    assert [photo.shape for photo in photos] == [(3, 5, 1), (13, 866, 3)]
    patch = render_patch((3, 3), 16, 3, 0, Textures(photos, 1), Draw.of([0], CPU))
    assert patch.numpy() == pytest.approx(0.5, abs=0.03)


def lifted(noisy, store):
    scenes, _ = noise_scenes("n", LightField.of(noisy), 1, Effort(device="cpu"), store)
    return scenes[0].layers[0].mapped().astype(np.float32)


def test_stripes_are_lifted_off_a_capture(scene, store):
    stripes = np.random.default_rng(0).normal(0, 10 / 255, (5, 5, 64, 1, 1)).astype(np.float32)
    noise = lifted(degrade(scene, 1, 4) + stripes, store)
    assert noise.mean((3, 4)).std() == pytest.approx(10 / 255, rel=0.2)
    assert noise.mean((2, 4)).std() < 3 / 255


@pytest.mark.parametrize("kind", ["white", "lenslet"])
def test_lifted_noise_keeps_what_the_views_share_of_it(scene, store, kind):
    noisy = degrade(scene, 1, 15, noise=kind)
    noise, true = lifted(noisy, store), noisy - scene
    assert noise.std() == pytest.approx(true.std(), rel=0.15)
    assert noise.mean((0, 1)).std() == pytest.approx(true.mean((0, 1)).std(), rel=0.3)
