"""DQN and PPO with tuned settings, on a window of the last trials."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from torch import nn

from hiddenrule_env.checks import Array

from ..choice_rules import Softmax
from ..recurrent.network import export
from ..recurrent.recipe import ADAM, Job, Recipe
from .dqn import ChoiceDQN
from .features import TrialFeatures
from .vec_env import HiddenRuleVecEnv


@dataclass(frozen=True)
class _WindowRecipe(Recipe):
    steps: int = 1_500_000
    envs: int = 256
    learning_rate: float = 0.005
    history: int = 12
    summary_units: int = 4
    readout_units: int = 64

    def run(self, job: Job) -> None:
        history = 0 if job.feedback == "none" else self.history
        labels = history if job.feedback == "label" else 0
        env = HiddenRuleVecEnv(self.envs, history=history, labels=labels, **job.task_keywords)
        sizes = {"point_units": self.point_units, "summary_units": self.summary_units}
        model = self._model(
            job,
            policy="MlpPolicy",
            env=env,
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
        reporter = _Reporter(lambda: job.report(model.num_timesteps, lambda: self._export(model)))
        model.learn(self.steps, reporter, log_interval=10**12)

    @abstractmethod
    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm: ...

    @abstractmethod
    def _export(self, model: Any) -> dict[str, Array]: ...


@dataclass(frozen=True)
class DQNRecipe(_WindowRecipe):
    explores_by = Softmax(tau=0.3)

    batch_size: int = 256

    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm:
        assert job.head is not None
        return ChoiceDQN(
            head=job.head,
            buffer_size=50_000,
            learning_starts=1000,
            batch_size=self.batch_size,
            train_freq=1,
            **shared,
        )

    def _export(self, model: Any) -> dict[str, Array]:
        return export(model.q_net.features_extractor.embedding, model.q_net.q_net)


@dataclass(frozen=True)
class PPORecipe(_WindowRecipe):
    explores_by = None

    unroll: int = 8  # trials between updates
    batch_size: int = 512
    epochs: int = 2
    entropy: float = 0.3  # with less, it settles early on the answers that are usually right

    def _model(self, job: Job, **shared: Any) -> BaseAlgorithm:
        shared["policy_kwargs"]["net_arch"] = {
            "pi": shared["policy_kwargs"]["net_arch"],
            "vf": [32],
        }
        return PPO(
            n_steps=self.unroll,
            batch_size=self.batch_size,
            n_epochs=self.epochs,
            ent_coef=self.entropy,
            **shared,
        )

    def _export(self, model: Any) -> dict[str, Array]:
        policy = model.policy
        readout = [*policy.mlp_extractor.policy_net, policy.action_net]
        return export(policy.features_extractor.embedding, readout)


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
