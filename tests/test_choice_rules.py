import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import special, stats

from hiddenrule_agents import Argmax, Epsilon, EpsilonGreedy, Luce, Softmax
from hiddenrule_agents.choice_rules import choose, log_policy, policy

HEADS = [Softmax(0.3), Argmax(), EpsilonGreedy(0.2), Epsilon(0.2), Luce()]
VALUES = arrays(float, array_shapes(max_dims=3), elements=st.floats(-1.7e308, 1.7e308))


@pytest.mark.parametrize(
    ("head", "values", "expected"),
    [
        (Softmax(1), [[0.3, 0.7], [0.8, 0.2]], [[0.4013123, 0.5986877], [0.6456563, 0.3543437]]),
        (Softmax(1e-300), [1e308, -1e308, 1e308], [0.5, 0, 0.5]),
        (Softmax(np.inf), [1e308, -1e308], [0.5, 0.5]),
        (Argmax(), [1, 3, 3], [0, 0.5, 0.5]),
        (Argmax(), [0.1 + 0.2, 0.3], [0.5, 0.5]),
        (Argmax(), [-0.1 - 0.2, -0.3], [0.5, 0.5]),
        (Argmax(), [1e-10, 2e-10], [0, 1]),
        (Argmax(), [1e7, 1e7 + 0.001], [0, 1]),
        (EpsilonGreedy(0.4), [1, 5, 5, 2], [0.1, 0.4, 0.4, 0.1]),
        (Epsilon(0.1), [0.3, 0.7], [0.32, 0.68]),
        (Luce(), [[1, 3], [0, 0], [1e308, 1e308]], [[0.25, 0.75], [0.5, 0.5], [0.5, 0.5]]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_known_answers(head, values, expected):
    np.testing.assert_allclose(head.probabilities(values), expected, atol=1e-7)
    np.testing.assert_allclose(np.exp(head.log_probabilities(values)), expected, atol=1e-7)


@given(VALUES, st.sampled_from(HEADS))
def test_as_a_head_each_rule_gives_probabilities_for_any_finite_values(values, head):
    before = values.copy()
    probabilities = policy(head, values)
    assert probabilities.shape == values.shape
    assert (probabilities >= 0).all()
    np.testing.assert_allclose(probabilities.sum(-1), 1)
    np.testing.assert_allclose(np.exp(log_policy(head, values)), probabilities, atol=1e-12)
    np.testing.assert_allclose(
        policy(head, values[..., ::-1])[..., ::-1], probabilities, atol=1e-12
    )
    assert (values == before).all()


def test_softmax_agrees_with_scipy_with_a_temperature_for_each_row():
    rng = np.random.default_rng(0)
    values, tau = rng.normal(size=(5, 6, 7)) * 1000, rng.uniform(0.1, 9, (5, 6))
    expected = special.log_softmax(values / tau[..., None], axis=-1)
    np.testing.assert_allclose(Softmax(tau).log_probabilities(values), expected, atol=1e-9)


def test_luce_and_epsilon_heads_get_clipped_shares():
    values = np.array([[-1.0, 1, 3], [-1, -2, 0]])
    np.testing.assert_allclose(policy(Luce(), values), [[0, 0.25, 0.75], [1 / 3] * 3])
    np.testing.assert_allclose(policy(Epsilon(0.3), values)[0], [0.1, 0.275, 0.625])


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("row", [[0.35, 0.0, 0.3, 0.35], [1 / 300] * 300])
def test_samples_follow_the_probabilities_and_ties_are_fair(head, row):
    n, expected = 20_000, head.probabilities(row)
    counts = np.bincount(head.sample([row] * n, np.random.default_rng(0)), minlength=len(row))
    assert not counts[expected == 0].any()
    assert stats.chisquare(counts[expected > 0], n * expected[expected > 0]).pvalue > 1e-3


@pytest.mark.parametrize(
    ("tau", "row", "expected"),
    [
        (0.5, [1e9, 1e9 + 1, 1e9 - 1, 1e9], special.softmax([0, 2, -2, 0])),
        (1e-300, [1e308, -1e308, 0, 1e308], [0.5, 0, 0, 0.5]),
        (1e-7, [1, 1 - 1e-7], special.softmax([0, -1])),
        (np.inf, [1e308, -1e308], [0.5, 0.5]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_an_agent_draws_from_the_softmax_where_float32_cannot_hold_the_values(tau, row, expected):
    n, expected = 20_000, np.array(expected)
    actions = choose(Softmax(tau), np.array([row] * n), np.random.default_rng(0))
    counts = np.bincount(actions, minlength=len(row))
    assert not counts[expected == 0].any()
    assert stats.chisquare(counts[expected > 0], n * expected[expected > 0]).pvalue > 1e-3


def test_one_row_or_one_option():
    rng = np.random.default_rng(0)
    assert Argmax().sample([0, 2, 1], rng) == 1
    assert Softmax().sample([[5], [6]], rng).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("head", "bad"),
    [(head, [np.nan, 1]) for head in HEADS]
    + [(Softmax(), [np.inf, 0]), (Luce(), [-1, 2]), (Epsilon(), [0.5, 0.6]), (Epsilon(), [2, -1])],
)
def test_a_row_that_is_not_accepted_is_named(head, bad):
    with pytest.raises(ValueError, match="row 2"):
        head.probabilities([[0.5, 0.5], [1, 0], bad])


@pytest.mark.parametrize(
    ("rule", "value"),
    [(Softmax, 0), (Softmax, np.nan), (Softmax, "hot"), (Epsilon, 1.1), (EpsilonGreedy, -0.1)],
)
def test_bad_parameters_are_named(rule, value):
    with pytest.raises((ValueError, TypeError), match=f"(tau|eps) must be.*{value}"):
        rule(value)
