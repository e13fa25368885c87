"""DQN that explores by a choice rule."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.type_aliases import GymEnv, Schedule
from stable_baselines3.dqn.policies import DQNPolicy

from hiddenrule_env.checks import Array, one_of

from ..choice_rules import Argmax, EpsilonGreedy, Head, check_head, draw
from ..choice_rules import policy as head_policy


class ChoiceDQN(DQN):
    """SB3's DQN with a head in place of its built-in exploration, on any discrete-action env.

    Args:
        head: turns each env's Q-values into its action, once the uniform warm-up is over.
        head_schedule: an SB3 schedule for any of the head's parameters, such as
            `{"tau": LinearSchedule(1.0, 0.05, 0.5)}`. `self.head` holds the current values.
        kwargs: those of `DQN`, but for the three `exploration_` ones.
    """

    def __init__(
        self,
        policy: str | type[DQNPolicy],
        env: GymEnv | str,
        *,
        head: Head = EpsilonGreedy(),  # noqa: B008 (frozen)
        head_schedule: Mapping[str, Schedule] | None = None,
        **kwargs: Any,
    ) -> None:
        check_head(head)
        if unused := [key for key in kwargs if key.startswith("exploration_")]:
            raise ValueError(f"{unused[0]} has no effect here: use head and head_schedule")
        self.head, self.head_schedule = head, _checked(head_schedule or {}, head)
        for remaining in (0.0, 1.0):  # a schedule that ends out of range fails now, not then
            self._follow_schedule(remaining)
        super().__init__(policy, env, **kwargs)

    def predict(
        self,
        observation: Array | dict[str, Array],
        state: tuple[Array, ...] | None = None,
        episode_start: Array | None = None,
        deterministic: bool = False,
    ) -> tuple[Array, tuple[Array, ...] | None]:
        """Draws each env's action from the head; or, if `deterministic`, from its best actions."""
        self.policy.set_training_mode(False)
        tensor, vectorized = self.policy.obs_to_tensor(observation)
        with torch.no_grad():
            values = self.q_net(tensor).cpu().numpy()
        probabilities = head_policy(Argmax() if deterministic else self.head, values)
        if (probabilities.max(-1) == 1).all():  # no draw, so evaluating does not change a run
            actions = probabilities.argmax(-1)
        else:  # SB3 seeds this generator, and saves it with the model
            actions = draw(probabilities, self.action_space.np_random)
        actions += self._first_action
        return (actions if vectorized else actions.squeeze(0)), state

    @property
    def _first_action(self) -> int:
        return int(self.action_space.start)  # type: ignore[attr-defined]

    def _sample_action(self, *args: Any, **kwargs: Any) -> tuple[Array, Array]:
        self._follow_schedule(1 - self.num_timesteps / self._total_timesteps)
        actions, _ = super()._sample_action(*args, **kwargs)
        return actions, np.subtract(actions, self._first_action)  # the buffer holds indices

    def _on_step(self) -> None:
        super()._on_step()
        self._follow_schedule(self._current_progress_remaining)
        del self.logger.name_to_value["rollout/exploration_rate"]
        del self.logger.name_to_excluded["rollout/exploration_rate"]
        for name in self.head_schedule:
            self.logger.record(f"rollout/{name}", getattr(self.head, name))

    def _follow_schedule(self, remaining: float) -> None:
        remaining = max(remaining, 0.0)  # the last step of many envs may pass the budget
        if values := {name: schedule(remaining) for name, schedule in self.head_schedule.items()}:
            self.head = dataclasses.replace(self.head, **values)  # type: ignore[type-var]


def _checked(schedules: Mapping[str, Schedule], head: Any) -> dict[str, Schedule]:
    if not isinstance(schedules, Mapping) or not all(map(callable, schedules.values())):
        raise TypeError(
            "head_schedule must map a parameter's name to a function of the progress remaining, "
            f"not {schedules!r}"
        )
    names = [f.name for f in dataclasses.fields(head)] if dataclasses.is_dataclass(head) else []
    if schedules and not names:
        raise ValueError(f"{head!r} has no parameter (a dataclass field) to schedule")
    for name in schedules:
        one_of("a scheduled parameter", name, names)
    return dict(schedules)
