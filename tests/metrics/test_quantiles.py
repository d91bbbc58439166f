import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from openveinnet.metrics.quantiles import beta_quantile, normal_quantile, student_quantile


@given(st.floats(-3, 9), st.floats(-3, 9), st.sampled_from([0.025, 0.975]))
def test_beta_agrees_with_scipy(a, b, share):
    expected = stats.beta.ppf(share, 10**a, 10**b)
    assert beta_quantile(10**a, 10**b, share) == pytest.approx(expected, rel=1e-4, abs=1e-15)


@given(st.floats(0.5, 1000), st.floats(0.6, 0.999))
def test_student_and_normal_agree_with_scipy(freedom, share):
    assert student_quantile(freedom, share) == pytest.approx(stats.t.ppf(share, freedom), rel=1e-5)
    assert normal_quantile([share, 1 - share]) == pytest.approx(stats.norm.ppf([share, 1 - share]))
