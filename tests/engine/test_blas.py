import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import lftool
from lftool.engine import survey
from lftool.engine.blas import one_blas_thread


@pytest.fixture
def threads():
    if not len(one_blas_thread.libraries):
        pytest.skip("this NumPy has another BLAS")
    with threadpool_limits(2, "blas"):
        yield lambda: {each["num_threads"] for each in one_blas_thread.libraries.info()}


def test_the_limit_lasts_until_the_last_user_leaves(threads):
    with one_blas_thread:
        with one_blas_thread:
            assert threads() == {1}
        assert threads() == {1}
    assert threads() == {2}


def test_a_field_is_surveyed_on_one_thread_and_the_callers_setting_comes_back(threads, monkeypatch):
    seen, scale = [], survey.intensity_scale
    monkeypatch.setattr(survey, "intensity_scale", lambda field: seen.append(threads()) or scale(field))
    with pytest.raises(lftool.LFToolError, match="NaN"):
        lftool.denoise(np.full((3, 3, 16, 16), np.nan, np.float32), method="average")
    assert seen == [{1}]
    assert threads() == {2}
