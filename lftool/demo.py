"""A scene that lftool renders, degrades and restores by itself."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lftool.api import denoise, sr, write
from lftool.errors import LFToolError
from lftool.io import staging
from lftool.lightfield import LightField, to_dtype
from lftool.quality.degrade import degrade
from lftool.quality.metrics import evaluate
from lftool.render import render_scene

SCALE, SIGMA = 4, 25
ZOOM, CAPTION = 2, 36
FILES = ("sr.png", "denoise.png", "small.h5", "noisy.h5", "scores.json")


def demo_scene() -> LightField:
    return render_scene((5, 5), (256, 256), seed=7, disparity=(-1.3, 1.7))


def run_demo(folder: Path, force: bool, progress: Callable[[float], None], **running: Any) -> dict[str, dict]:
    """Write `FILES` into `folder`, and give PSNR and SSIM before and after each task."""
    with staging.writing(folder):
        if not force and (taken := [name for name in FILES if (folder / name).exists()]):
            raise LFToolError(f"it exists, with {taken[0]} in it; give --force to replace the demo's files")
        staging.check_room(staging.existing_folder(folder), 32 << 20)
    scene = demo_scene()
    small, noisy = degrade(scene, scale=SCALE), degrade(scene, sigma=SIGMA)
    tasks = {
        "sr": {
            f"bicubic x{SCALE}": sr(small, SCALE, method="bicubic"),
            f"planes x{SCALE}": sr(small, SCALE, progress=lambda share: progress(share / 4), **running),
        },
        "denoise": {
            f"noise of sigma {SIGMA}": noisy,
            "planes denoised": denoise(noisy, progress=lambda share: progress((1 + 3 * share) / 4), **running),
        },
    }
    scores = {}
    with staging.staged(folder, staging.existing_folder(folder), merge=True) as new:
        for task, fields in tasks.items():
            write(side_by_side(fields | {"original": scene}), new / f"{task}.png")
            for name, field in fields.items():
                score = evaluate(field, scene, geometry=False)
                scores[name] = {"psnr": score.psnr, "ssim": score.ssim}
        write(small, new / "small.h5")
        write(noisy, new / "noisy.h5")
        (new / "scores.json").write_text(json.dumps(scores, indent=2))
    return scores


def side_by_side(fields: dict[str, LightField]) -> LightField:
    """One picture of the central views, each under its caption."""
    views = [field.pixels[field.centre] for field in fields.values()]
    row = to_dtype(np.concatenate(views, 1) * 255, np.dtype(np.uint8)).repeat(ZOOM, 0).repeat(ZOOM, 1)
    picture = Image.fromarray(np.pad(row, ((CAPTION, 0), (0, 0), (0, 0)), constant_values=255))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(CAPTION * 0.6)
    for place, caption in enumerate(fields):
        draw.text(((place + 0.5) * picture.width / len(fields), CAPTION / 2), caption, "black", font, "mm")
    return LightField.of(np.asarray(picture)[None, None])
