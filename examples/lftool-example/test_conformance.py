import pytest

from lftool.testing import checks


@pytest.mark.parametrize("check", checks("unsharp", "text"), ids=str)
def test_conformance(check):
    check()
