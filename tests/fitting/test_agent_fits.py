"""Agents on logs, against plain loops written from the models' definitions."""

import math
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from policies import Plain
from scipy.optimize import minimize
from statsmodels.tools.numdiff import approx_hess

from hiddenrule_agents import Agent, Softmax, make_agent, parameter, record
from hiddenrule_agents.choice_rules import HEADS, Chain, Epsilon
from hiddenrule_agents.fitting import fit_agent, read_log, simulate_log
from hiddenrule_agents.fitting.agents.likelihood import Likelihood
from hiddenrule_agents.fitting.agents.model import Model
from hiddenrule_agents.learners import LEARNERS, Delta
from hiddenrule_env import Task, apply_rule


def simulated(spec, subjects=3, episodes=1, horizon=100, feedback="reward", **task):
    task = Task(horizon=horizon, **task)
    return simulate_log(make_agent(spec, task), task, subjects, episodes, 1, feedback)


@pytest.fixture(scope="module")
def ragged():
    """Two episodes each, of unequal lengths, with missed trials."""
    log = simulated("delta:alpha=0.6+softmax:tau=0.25", episodes=2)
    log = log[log.trial < 100 - 20 * log.subject.astype(int) - 7 * log.episode].copy()
    missed = np.random.default_rng(0).random(len(log)) < 0.08
    return log.assign(action=log.action.mask(missed), reward=log.reward.mask(missed))


def delta_values(log, alpha, decay=0.0, rules="standard", feedback="reward"):
    """The values before each choice, with that choice."""
    for _, episode in log.groupby(["subject", "episode"], sort=False):
        answers = [apply_rule(rule, episode[["x1", "x2"]], rules).tolist() for rule in range(4)]
        q = [0.5] * 4
        for *says, action, reward, target in zip(
            *answers, episode.action, episode.reward, episode.target, strict=True
        ):
            if not math.isnan(action):
                pairs = list(zip(q, says, strict=True))
                yield (
                    [max([v for v, s in pairs if s == a], default=0) for a in range(4)],
                    int(action),
                )
                if feedback == "reward":
                    q = [v + alpha * (((s == action) == reward) - v) for v, s in pairs]
                elif feedback == "label":
                    q = [v + alpha * ((s == target) - v) for v, s in pairs]
            q = [v + decay * (0.5 - v) for v in q]


def delta_loglik(log, alpha, tau, **more):
    return sum(
        values[action] / tau - math.log(sum(math.exp(v / tau) for v in values))
        for values, action in delta_values(log, alpha, **more)
    )


def test_likelihood_with_misses_and_unequal_lengths(ragged):
    spec = "delta:alpha=0.4,decay=0.1+softmax:tau=0.3"
    expected = delta_loglik(ragged, 0.4, 0.3, decay=0.1)
    fit = fit_agent(spec, ragged, pooled=True)
    assert (fit.loglik, fit.nobs, fit.npar) == (pytest.approx(expected), ragged.action.count(), 0)
    shuffled = ragged.sample(frac=1, random_state=0)
    assert fit_agent(spec, shuffled).loglik == pytest.approx(expected)


def test_deleted_rows_are_missed_trials(ragged):
    spec, whole = "delta:alpha=0.4,decay=0.3+softmax:tau=0.3", ragged[ragged.subject == "0"]
    assert fit_agent(spec, whole.dropna()).loglik == pytest.approx(fit_agent(spec, whole).loglik)


@pytest.mark.parametrize("feedback", ["none", "reward", "label"])
@pytest.mark.parametrize("rules", ["standard", "rotations"])
def test_a_simulated_log_says_how_to_read_it(rules, feedback):
    spec = "delta:alpha=0.4+softmax:tau=0.3"
    log = simulated(spec, feedback=feedback, rules=rules)
    expected = delta_loglik(log, 0.4, 0.3, rules=rules, feedback=feedback)
    assert fit_agent(spec, log).loglik == pytest.approx(expected)


def test_estimates_and_errors_match_scipy(ragged):
    log = ragged[ragged.subject == "0"]
    peer = minimize(lambda x: -delta_loglik(log, *x), [0.5, 0.3], bounds=[(0, 1), (0.05, 2)])
    bend = approx_hess(peer.x, lambda x: -delta_loglik(log, *x))
    fit = fit_agent("delta", ragged).fits["0"]
    assert fit.loglik >= -peer.fun - 1e-8
    assert list(fit.coef.values()) == pytest.approx(peer.x, abs=1e-4)
    assert list(fit.se.values()) == pytest.approx(np.diag(np.linalg.inv(bend)) ** 0.5, rel=0.01)


@pytest.mark.parametrize("spec", ["delta:decay=free", "bayes", "tabular+epsilon_greedy"])
def test_a_batch_equals_separate_fits(ragged, spec):
    together = fit_agent(spec, ragged).fits
    for subject, own in ragged.groupby("subject"):
        alone = fit_agent(spec, own).fits[subject]
        assert alone.loglik == pytest.approx(together[subject].loglik, abs=1e-9)
        assert alone.coef == pytest.approx(together[subject].coef, abs=1e-6)


def test_epsilon_greedy_is_at_least_as_good_as_a_dense_grid():
    log = simulated("delta:alpha=0.25+epsilon_greedy:eps=0.2", subjects=3, horizon=120)
    fits, eps = fit_agent("delta+epsilon_greedy", log).fits, np.linspace(1e-6, 1, 501)[:, None]

    def best_with(own, alpha):
        values, actions = map(np.array, zip(*delta_values(own, alpha), strict=True))
        best = values >= values.max(1, keepdims=True) * (1 - 1e-13)
        greedy = best[np.arange(len(actions)), actions] / best.sum(1)
        return np.log((1 - eps) * greedy + eps / 4).sum(1).max()

    for subject, own in log.groupby("subject"):
        fit = fits[subject]
        assert fit.loglik >= max(best_with(own, alpha) for alpha in np.linspace(0, 1, 301)) - 1e-9
        assert fit.loglik == pytest.approx(best_with(own, fit.coef["alpha"]), abs=1e-3)
        assert math.isnan(fit.se["alpha"])


@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_pair_fits_at_least_as_well_as_the_truth(learner, head):
    given = "bayes:hazard=0.1,noise=0.2" if learner == "bayes" else learner
    agent = make_agent(f"{given}+{head}")
    log = simulate_log(agent, Task(horizon=40, schedule="hazard:0.1"), 2)
    truth = {k: v for k, v in (vars(agent.learner) | vars(agent.head)).items() if v is not None}
    at_truth = fit_agent(f"{learner}+{head}", log, fix=truth, pooled=True).loglik
    assert -math.inf < at_truth <= fit_agent(f"{learner}+{head}", log, pooled=True).loglik + 1e-7


def test_reversal_data_give_the_reference_figures(outside_data):
    path = outside_data("reversal_trials.csv")
    fixed = fit_agent("bayes:noise=0.15,hazard=0.05+softmax:tau=0.4", path, pooled=True)
    fitted = fit_agent("bayes:noise=0.15+softmax", path, pooled=True)
    assert (fixed.loglik, fitted.loglik) == pytest.approx((-4309.4318, -4297.3249), abs=1e-4)
    assert fitted.coef == pytest.approx({"hazard": 0.057693, "tau": 0.413660}, abs=2e-6)
    assert fitted.nobs == 9817


def test_ridges_get_no_false_precision(outside_data):
    """For these three, hazard and noise vanish together, and noise nears 0.5 as tau vanishes."""
    log = pd.read_csv(outside_data("reversal_trials.csv"))
    people = log[log.subject.isin(["sub-3151", "sub-3138", "sub-4144"])]
    for fit in fit_agent("bayes", people).fits.values():
        assert math.isnan(fit.se["noise"])
        assert "flat around noise" in " ".join(fit.notes)


def test_card_sorting_with_three_rules_and_named_piles():
    cards = [("w", "x", "y", "w", 0), ("x", "z", "z", "z", 1), ("y", "w", "x", "w", 1)]
    log = pd.DataFrame(cards, columns=["rule_0", "rule_1", "rule_2", "action", "reward"])
    log = log.assign(subject="p", trial=[1, 2, 3])
    fit = fit_agent("wsls+luce", log)
    assert fit.loglik == pytest.approx(math.log(1 / 3 * 1 * 1 / 2))
    assert fit.trials()[["trial", "p_w", "p_z"]].values[1].tolist() == [2, 0, 1]
    with pytest.raises(ValueError, match="needs the points"):
        fit_agent("tabular", log)


def test_degenerate_fits_are_noted():
    greedy = simulated("fixed:rule=3", subjects=1)
    fit = fit_agent("fixed", greedy).fits["0"]
    assert fit.coef == {"rule": 3, "tau": 1e-4}
    assert "separable" in " ".join(fit.notes)
    assert "flat in tau" in fit_agent("random", greedy).summary()
    assert fit_agent("fixed:rule=3", greedy.assign(action=(greedy.action + 1) % 4)).coef["tau"][
        "0"
    ] == pytest.approx(math.inf)
    greedy.loc[17, "action"] ^= 1
    impossible = fit_agent("fixed:rule=3+argmax", greedy)
    assert impossible.loglik == -math.inf
    assert "episode 0, trial 17" in impossible.summary()


def test_a_subject_without_choices_is_left_out(ragged):
    fit = fit_agent("delta", ragged.assign(action=ragged.action.mask(ragged.subject == "1")))
    assert list(fit.fits) == fit.trials().subject.unique().tolist() == ["0", "2"]
    assert "left out, with no choices: '1'" in fit.notes


def test_exported_trials(ragged):
    fit = fit_agent("delta", ragged, pooled=True)
    trials = fit.trials()
    expected = [values for values, _ in delta_values(ragged, fit.coef["alpha"])]
    np.testing.assert_allclose(trials.dropna().filter(like="value_"), expected)
    assert trials.trial.tolist() == ragged.trial.tolist()
    assert trials.loglik.sum() == pytest.approx(fit.loglik)


@dataclass(frozen=True)
class OwnDelta:
    rate: float = parameter(0.5)

    def start(self, n, setting):
        return np.full((setting.rules, n), 0.5)

    def values(self, state, trial):
        return 1e6 * (trial.gives * state).max(1)

    def update(self, state, trial, result):
        return state + self.rate * (result.fits - state)


@dataclass(frozen=True)
class OwnSoftmax:
    beta: float = parameter(3.0, high=math.inf)

    def probabilities(self, values):
        weights = np.exp(self.beta * values)  # overflows, and needs beta as a column
        return weights / weights.sum(-1, keepdims=True)


def test_users_own_parts_fit_like_ours(ragged):
    ours = fit_agent("delta", ragged, pooled=True)
    learner = fit_agent(OwnDelta(), ragged, pooled=True)
    head = fit_agent(Agent(Delta(), OwnSoftmax()), ragged, pooled=True)
    alpha, tau = ours.coef.values()
    assert learner.coef == pytest.approx({"rate": alpha, "tau": 1e6 * tau}, rel=1e-4)
    assert head.coef == pytest.approx({"alpha": alpha, "beta": 1 / tau}, rel=1e-4)
    assert head.se["alpha"] == pytest.approx(ours.se["alpha"], rel=0.01)


def test_an_objects_changed_parameters_are_fixed(ragged):
    fit = fit_agent(Agent(Delta(alpha=0.33), Softmax()), ragged, pooled=True, fix={"decay": "free"})
    assert (list(fit.coef), fit.params["alpha"]) == (["decay", "tau"], 0.33)


def test_a_written_default_is_fixed_too(ragged):
    fit = fit_agent(Agent(Delta(alpha=0.6), Softmax(tau=0.1)), ragged, pooled=True)
    assert (fit.npar, fit.loglik) == (0, pytest.approx(delta_loglik(ragged, 0.6, 0.1)))


@dataclass(frozen=True)
class Shifted(OwnDelta):
    """Its step is `rate` when `extra` is 4, and falls from there."""

    extra: float = parameter(5.0, low=4, high=math.inf)

    def update(self, state, trial, result):
        return state + self.rate * 4 / self.extra * (result.fits - state)


def test_a_scale_that_starts_above_zero_is_searched(ragged):
    ours = fit_agent("delta", ragged, pooled=True)
    theirs = fit_agent(Shifted(rate=1.0), ragged, pooled=True)
    assert theirs.coef["extra"] == pytest.approx(4 / ours.coef["alpha"], rel=1e-4)
    assert fit_agent(Shifted(rate=0.1), ragged, pooled=True).coef["extra"] == 4


def test_bounds_in_a_spec(ragged):
    free = fit_agent("delta", ragged, pooled=True)
    wide = fit_agent("delta:alpha=0.1..0.9+softmax:tau=0..100", ragged, pooled=True)
    assert wide.coef == pytest.approx(free.coef, rel=1e-5)
    for fit in (
        fit_agent("delta:alpha=0.1..0.2", ragged, pooled=True),
        fit_agent(Delta(), ragged, pooled=True, fix={"alpha": (0.1, 0.2)}),
    ):
        assert fit.coef["alpha"] == 0.2
        assert fit.loglik == pytest.approx(delta_loglik(ragged, **fit.coef))
        assert "upper bound, 0.2" in fit.summary()
    assert fit_agent("delta:alpha=0.3..0.3", ragged, pooled=True).params["alpha"] == 0.3
    with pytest.raises(ValueError, match=r"alpha: the bounds 0\.5\.\.2"):
        fit_agent("delta:alpha=0.5..2", ragged)


def test_written_bounds_replace_the_default_ones():
    log = simulated("bayes:noise=0.1,hazard=0.05+softmax:tau=0.2", subjects=2)
    log = log.drop(columns=["rule", "target", "switch"]).assign(reward=1 - log.reward)
    assert fit_agent("bayes:hazard=0.05", log, pooled=True).coef["noise"] <= 0.5
    assert fit_agent("bayes:hazard=0.05,noise=0..1", log, pooled=True).coef["noise"] > 0.7


def test_features_with_stay_and_lapses_against_a_plain_loop(ragged):
    expected = 0
    for _, episode in ragged.groupby(["subject", "episode"]):
        answers = np.array([apply_rule(rule, episode[["x1", "x2"]]) for rule in range(4)]).T
        w, last = np.zeros(4), np.zeros(4, bool)
        for says, action, reward in zip(answers, episode.action, episode.reward, strict=True):
            chosen = says == action
            if not math.isnan(action):
                bonus = 0.2 * last / max(last.sum(), 1)
                weights = np.exp([(w + bonus)[says == a].sum() / 0.3 for a in range(4)])
                expected += math.log(0.9 * weights[int(action)] / weights.sum() + 0.1 / 4)
                w = np.where(chosen, w + 0.3 * (reward - w[chosen].sum()), 0.6 * w)
            last = chosen
    spec = "features:alpha=0.3,decay=0.4,stay=0.2+softmax:tau=0.3+epsilon:eps=0.1"
    assert fit_agent(spec, ragged).loglik == pytest.approx(expected)


TASKS = [
    {"rules": "grid:3x2"},
    {"feedback_delay": 3},
    {"rules": "permutations"},
    {"rules": "grid:2x2", "feedback_delay": 2, "feedback_noise": 0.1},
]


@pytest.mark.parametrize("feedback", ["reward", "label"])
@pytest.mark.parametrize("learner", ["delta:alpha=0.4,decay=0.05", "rw:alpha=0.5,stay=0.1"])
@pytest.mark.parametrize("task", TASKS, ids=str)
def test_a_log_of_any_task_gives_the_probabilities_that_played(task, learner, feedback, tmp_path):
    spec, task = f"{learner}+softmax:tau=0.2", Task(horizon=50, **task)
    played = record(make_agent(spec), task, 3, 1, feedback)
    simulate_log(make_agent(spec), task, 3, 1, 1, feedback).to_csv(tmp_path / "log.csv")
    trials = fit_agent(spec, tmp_path / "log.csv").trials()
    assert trials.action.tolist() == played.actions.ravel().tolist()
    np.testing.assert_allclose(trials.filter(regex="^p_"), played.probabilities.reshape(150, 4))
    np.testing.assert_allclose(trials.filter(like="state_"), played.states.reshape(150, -1))


@pytest.mark.parametrize("task", TASKS, ids=str)
def test_parameters_are_found_again_on_any_task(task):
    log = simulated("delta:alpha=0.3+softmax:tau=0.15", subjects=12, **task)
    fit = fit_agent("delta", log, pooled=True)
    for name, true in (("alpha", 0.3), ("tau", 0.15)):
        assert abs(fit.coef[name] - true) < 3 * fit.se[name] < true / 2


def test_cost_follows_the_rows():
    """One long episode must not make every other as long."""
    short = simulated("delta+softmax", subjects=200, horizon=20)
    long = simulated("delta+softmax", subjects=1, horizon=4000).assign(subject="long")
    log, lanes = read_log(pd.concat([short, long])), []

    @dataclass(frozen=True)
    class Counting(OwnDelta):
        def values(self, state, trial):
            lanes.append(state.shape[-1])
            return super().values(state, trial) / 1e6

    tracemalloc.start()
    fit_agent(Agent(Counting(0.5), Softmax(0.2)), log)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(lanes) <= 5 * 8000  # a few passes; padded, one would take 804,000
    assert peak < 2000 * 8000


@dataclass
class Biased:
    """It is written for four options, and writes to its input."""

    beta: float = parameter(8.0, high=math.inf)

    def probabilities(self, values):
        values -= values.max(-1, keepdims=True)
        weights = np.exp(np.expand_dims(self.beta, -1) * values + [0.1, 0, 0, 0])
        return weights / weights.sum(-1, keepdims=True)


def test_undeclared_parameters_are_pointed_out(ragged):
    assert "memory is not fitted" in " ".join(fit_agent(Plain(), ragged).notes)


def test_a_head_for_four_options_is_fitted(ragged):
    ours = fit_agent(Agent(Delta(0.5), Softmax()), ragged, pooled=True)
    theirs = fit_agent(Agent(Delta(0.5), Biased()), ragged, pooled=True)
    assert theirs.coef["beta"] == pytest.approx(1 / ours.coef["tau"], rel=0.05)


def test_a_users_head_is_fitted_in_a_chain(ragged):
    ours = fit_agent("delta:alpha=0.5+softmax+epsilon", ragged, pooled=True)
    theirs = fit_agent(Agent(Delta(0.5), Chain(OwnSoftmax(), Epsilon())), ragged, pooled=True)
    assert theirs.loglik == pytest.approx(ours.loglik)


def test_wrong_log_probabilities_are_refused(ragged):
    class Unnormalised(Biased):
        def log_probabilities(self, values):
            return np.expand_dims(self.beta, -1) * values

    with pytest.raises(ValueError, match="logarithm of its probabilities"):
        fit_agent(Agent(Delta(0.5), Unnormalised()), ragged)


def test_the_rough_likelihood_is_close(ragged):
    model, log = Model.of("delta"), read_log(ragged)
    rough = Likelihood(model, log, precise=False).of_episodes(
        np.arange(6), {"alpha": np.full(6, 0.4), "tau": np.full(6, 0.3)}
    )
    assert rough.sum() == pytest.approx(delta_loglik(ragged, 0.4, 0.3), abs=1e-4)
