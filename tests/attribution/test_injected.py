import pytest

from tests.attribution.injection import judge


@pytest.mark.parametrize("seed", range(48))
def test_the_origin_is_found_and_without_its_lines_no_one_is_blamed(seed):
    assert not judge(seed)[1]
