import base64
import html
import io
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from PIL import Image

import lftool
from lftool.quality.degrade import degrade

NAME = '<b>&"x'
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
FLAGS += " --disable-component-update --disable-sync --window-size=1280,900 --dump-dom"
PROBE = """<script>onload = () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const inside = (shape, a = shape.getBoundingClientRect(), b = shape.closest("svg").getBoundingClientRect()) =>
    a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  document.title = JSON.stringify({
    headings: all("h3").map(each => each.textContent),
    cells: all(".scores td").map(each => each.textContent),
    bold: all("b").length,
    pictures: all(".gallery td img").map(each => each.naturalWidth > 0 && each.width > 100),
    views: all(".heat rect").length,
    shapes: all(".chart circle, .chart polyline").map(each => inside(each)),
    links: all("a").every(each => document.querySelector(each.getAttribute("href"))),
    outside: all("[src], link").filter(each => !(each.src || each.href).startsWith("data:")).length,
    overflow: document.documentElement.scrollWidth > innerWidth,
  });
};</script>"""


def pictures(page, alt):
    found = re.findall(rf'src="data:image/png;base64,([^"]+)" alt="{alt}"', page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))) for data in found]


@pytest.mark.skipif(os.name == "nt", reason="needs < in the name of a file")
@pytest.mark.skipif(not (shutil.which("chromium") or os.environ.get("LFTOOL_REQUIRE_ALL")), reason="needs chromium")
def test_the_page_in_a_browser(cli, scenes):
    (scenes / "scenes/one.h5").rename(f"scenes/{NAME}.h5")
    line = "bench scenes --scale 2 --method bicubic --method planes --json --report page.html"
    run = cli(*line.split())
    page = scenes / "page.html"
    page.write_bytes(page.read_bytes() + PROBE.encode())
    flags = FLAGS.split() + ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={scenes / 'profile'}"]
    shown = subprocess.run(["chromium", *flags, page.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
    seen = json.loads(html.unescape(re.search("<title>(.*?)</title>", shown.stdout)[1]))
    assert seen["headings"] == [NAME, "two"] and seen["bold"] == 0
    assert all(f"{result['psnr']:.3f}" in seen["cells"] for result in json.loads(run.stdout)["results"])
    assert len(seen["pictures"]) >= 2 * (3 * 4 + 3) and all(seen["pictures"])
    assert seen["views"] == 2 * (9 + 4) and seen["shapes"] == [True] * 6
    assert seen["links"] and not seen["outside"] and not seen["overflow"]


def test_the_pictures_are_of_the_places_that_they_name(cli, scenes, clean):
    result = clean.copy()
    result[1, 1, 20, 30] ^= 128
    lftool.write(result, "result.h5")
    cli("eval", "result.h5", "scenes/one.h5", "--border", 2, "--report", "page.html")
    page = (scenes / "page.html").read_text("utf-8")
    crop, row, column = ([int(n) for n in place] for place in re.findall(r"from (\d+), (\d+)", page))
    for number, field in enumerate((clean, result)):
        assert np.array_equal(pictures(page, "Crop 1")[number], field[1, 1, crop[0] :, crop[1] :][:31, :31])
        assert np.array_equal(pictures(page, "Horizontal EPI")[number], field[1, :, row[0], row[1] :][:, :31])
        assert np.array_equal(pictures(page, "Vertical EPI")[number], field[:, 1, column[0] :, column[1]][:, :31])
    assert np.argwhere(pictures(page, "Error map")[0]).tolist() == [[18, 28]]


@pytest.mark.parametrize("shape", [(1, 1, 1, 1, 1), (1, 4, 3, 60, 2), (13, 13, 8, 8, 1)])
@pytest.mark.parametrize("sigma", [0, 5])
def test_any_field_has_a_report(cli, scenes, shape, sigma):
    field = np.random.default_rng(0).integers(100, 400, shape, np.uint16)
    lftool.write(field, "reference.npy")
    lftool.write(degrade(lftool.LightField.of(field), sigma=sigma), "result.npy")
    assert cli("eval", "result.npy", "reference.npy", "--report", "page.html").exit_code == 0
    page = (scenes / "page.html").read_text("utf-8")
    assert page.count("<rect") == shape[0] * shape[1] and not re.search(
        r"\b(nan|None)\b", re.sub('src=".*?"', "", page)
    )
