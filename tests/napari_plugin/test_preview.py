import numpy as np
import pytest

from lftool import LightField, UsageError
from lftool.engine.job import Job
from lftool.preview import preview
from lftool.quality.degrade import degrade
from lftool.render import render_scene


@pytest.fixture(scope="module")
def field():
    """Grey, 7x6 views, stored with the rows of the grid reversed."""
    scene = LightField.of(render_scene((7, 6), (64, 64), seed=1).pixels[..., 1:2])
    return LightField.of(np.asarray(degrade(scene, sigma=15))[::-1], view_order="mirror-u")


@pytest.mark.parametrize("job", [Job("denoise"), Job("sr", 2), Job("sr", 3, method_name="bicubic")])
def test_a_preview_is_close_to_the_whole_run(field, job):
    found = job.survey(field)
    whole, s = job(field, None, found).pixels, job.scale
    for view, top, left in ((3, 2), 21, 23), ((0, 5), 0, 44):
        part = preview(job, field, view, (range(top, top + 20), range(left, left + 20)), found).pixels[0, 0]
        expected = whole[view][top * s : (top + 20) * s, left * s : (left + 20) * s]
        assert np.sqrt(np.mean(np.square(part - expected))) * 255 < (3 if job.method.uses_views else 1e-3)


def test_a_region_outside_the_view_is_refused(field):
    job = Job("sr", 2, method_name="bicubic")
    with pytest.raises(UsageError, match="region"):
        preview(job, field, (0, 0), (range(60, 70), range(5)), job.survey(field))
