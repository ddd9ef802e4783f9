import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from lftool.engine import layers
from lftool.engine.images import box_mean, enlarge


@given(st.lists(st.integers(1, 5), min_size=3, max_size=4), st.booleans(), st.booleans(), st.booleans())
def test_the_tuned_convolution_is_the_plain_one(sides, relu, adds, tuned):
    random, dims = torch.Generator().manual_seed(0), len(sides) - 1
    x, onto = (torch.randn(*sides, 8, generator=random).movedim(-1, 1) for _ in range(2))
    weight, bias = torch.randn(8, *[3] * dims, 8, generator=random).movedim(-1, 1), torch.randn(8, generator=random)
    expected = (F.conv2d if dims == 2 else F.conv3d)(x, weight, bias, padding=1) + adds * onto
    with torch.set_grad_enabled(not tuned):
        result = layers.conv(x, weight, bias, padding=(1,) * dims, relu=relu, onto=onto if adds else None)
    torch.testing.assert_close(result, expected.relu() if relu else expected, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("size", [(5, 5), (6, 23)])
def test_box_mean_is_cut_at_the_border(size):
    x = torch.rand(2, 1, *size, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(box_mean(x, 2), F.avg_pool2d(x, 5, 1, 2, count_include_pad=False))


@given(st.integers(1, 19), st.integers(1, 19), st.sampled_from([2, 3, 4, 8]), st.sampled_from(["bicubic", "bilinear"]))
def test_enlarging_is_torch_s_interpolation(height, width, scale, mode):
    images = torch.rand(2, 3, height, width, generator=torch.Generator().manual_seed(0))
    expected = F.interpolate(images, scale_factor=scale, mode=mode, align_corners=False)
    torch.testing.assert_close(enlarge(images.movedim(1, -1)[None], scale, mode)[0].movedim(-1, 1), expected)
