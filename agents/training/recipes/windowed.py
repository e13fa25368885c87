"""SB3's DQN and PPO with tuned settings, on a window of the last trials."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnvWrapper
from torch import nn
from torch.random import fork_rng

from ...choice_rules import Softmax
from ...sb3 import ChoiceDQN, HiddenRuleVecEnv, TrialFeatures
from ..network import WindowNetwork
from .base import ADAM, Job, Recipe


@dataclass(frozen=True)
class _WindowRecipe(Recipe):
    spans_delay = "history"

    steps: int = 1_500_000
    envs: int = 256
    learning_rate: float = 0.005
    point_units: int = 16
    history: int = 12
    summary_units: int = 4
    readout_units: int = 64

    def run(self, job: Job) -> None:
        history = 0 if job.feedback == "none" else self.history
        labels = history if job.feedback == "label" else 0
        env = HiddenRuleVecEnv(self.envs, history=history, labels=labels, **job.task.keywords())
        sizes = {"point_units": self.point_units, "summary_units": self.summary_units}
        model = self._model(
            job,
            policy="MlpPolicy",
            env=OwnRewards(env) if job.task.feedback_delay else env,
            learning_rate=self.rate,
            gamma=0.0,
            seed=int(job.rng.integers(2**32)),
            device=job.device,
            policy_kwargs={
                "features_extractor_class": TrialFeatures,
                "features_extractor_kwargs": sizes,
                "net_arch": [self.readout_units] * 2,
                "activation_fn": nn.ReLU,
                "optimizer_kwargs": dict(ADAM),
            },
        )
        model.set_logger(Logger(None, []))  # the default one leaves a temporary folder behind

        # The agent's network is made of the very layers that SB3 trains.
        units = [*sizes.values(), self.readout_units, self.readout_units]
        with fork_rng([]):
            network = WindowNetwork(
                job.feedback, job.task.bound, units, history, type(model) is PPO
            )
        features, network.readout = self._layers(model)
        network.embedding.point = features.embedding.point
        network.embedding.trial = features.embedding.trial
        reporter = _Reporter(lambda: job.report(model.num_timesteps, network))
        model.learn(self.steps, reporter, log_interval=10**12)

    @abstractmethod
    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm: ...

    @abstractmethod
    def _layers(self, model: Any) -> tuple[TrialFeatures, nn.Sequential]: ...


@dataclass(frozen=True)
class DQNRecipe(_WindowRecipe):
    explores_by = Softmax(tau=0.3)

    batch_size: int = 256

    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm:
        return ChoiceDQN(
            head=job.head,
            buffer_size=50_000,
            learning_starts=1000,
            batch_size=self.batch_size,
            train_freq=1,
            **shared,
        )

    def _layers(self, model: Any) -> tuple[TrialFeatures, nn.Sequential]:
        return model.q_net.features_extractor, model.q_net.q_net


@dataclass(frozen=True)
class PPORecipe(_WindowRecipe):
    explores_by = None

    unroll: int = 8  # trials between updates
    batch_size: int = 512
    epochs: int = 2
    entropy: float = 0.3  # with less, it settles early on the answers that are usually right

    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm:
        layers = shared["policy_kwargs"]
        layers["net_arch"] = {"pi": layers["net_arch"], "vf": [32]}
        return PPO(
            n_steps=self.unroll,
            batch_size=self.batch_size,
            n_epochs=self.epochs,
            ent_coef=self.entropy,
            **shared,
        )

    def _layers(self, model: Any) -> tuple[TrialFeatures, nn.Sequential]:
        policy = model.policy
        readout = nn.Sequential(*policy.mlp_extractor.policy_net, policy.action_net)
        return policy.features_extractor, readout


class OwnRewards(VecEnvWrapper):
    """Pays each action its own reward, while the observations still show the delayed one.

    The reward comes from a twin with no delay, which the same seed gives the same episodes.
    """

    def __init__(self, env: HiddenRuleVecEnv) -> None:
        super().__init__(env)
        self._twin = HiddenRuleVecEnv(env.num_envs, **env.task.keywords() | {"feedback_delay": 0})

    def seed(self, seed: int | None = None) -> Any:
        self._twin.seed(seed)
        return self.venv.seed(seed)

    def reset(self) -> Any:
        self._twin.reset()
        return self.venv.reset()

    def step_async(self, actions: Any) -> None:
        self._rewards = self._twin.step(actions)[1]
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        observations, _, ended, infos = self.venv.step_wait()
        return observations, self._rewards, ended, infos


class _Reporter(BaseCallback):
    """Reports whenever the weights have just been updated."""

    def __init__(self, report: Callable[[], None]) -> None:
        super().__init__()
        self._report = report

    def _on_rollout_start(self) -> None:
        self._report()

    def _on_training_end(self) -> None:
        self._report()

    def _on_step(self) -> bool:
        return True
