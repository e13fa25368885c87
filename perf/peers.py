"""The peer that our recipe is compared with. It runs on the native VecEnv."""

from typing import Any

from sb3_contrib import RecurrentPPO
from stable_baselines3.common.utils import LinearSchedule
from torch import nn

from hiddenrule_agents.sb3 import HiddenRuleVecEnv
from hiddenrule_agents.training import MEMORIES
from hiddenrule_agents.training.recipes.windowed import OwnRewards
from hiddenrule_env import Task

# The changes tried to `recurrent_ppo` on the second rung of each dial, and the best on each.
_LONG = {"envs": 32, "n_steps": 32, "units": 64, "rate": 0.01, "ent_coef": 0.1, "our_biases": True}
_CURIOUS = _LONG | {"ent_coef": 0.3}
_FAST = _LONG | {"envs": 64, "n_steps": 16, "rate": 0.02, "ent_coef": 0.2}
RUNG_SEARCH: list[dict[str, Any]] = [{}, _LONG, _CURIOUS, _FAST]
RUNGS = {"capacity-16": _FAST, "integration-0.2": _CURIOUS, "delay-3": _LONG}


def recurrent_ppo(
    rung: Task,
    seed: int = 0,
    envs: int = 128,
    n_steps: int = 10,
    minibatches: int = 1,
    n_epochs: int = 2,
    rate: float = 0.02,
    ent_coef: float = 0.3,
    units: int = 32,
    our_biases: bool = False,
) -> RecurrentPPO:
    """With gamma 0, a falling learning rate and a small shared LSTM.

    On a `rung` of the profile it gets what our memories get: regions, and rewards that are paired
    with their trials for the loss.
    """
    task = rung.keywords()
    env: Any = HiddenRuleVecEnv(envs, history=1, regions=True, **task)
    network: dict[str, Any] = {
        "lstm_hidden_size": units,
        "shared_lstm": True,
        "enable_critic_lstm": False,
        "net_arch": {"pi": [64], "vf": [32]},
        "activation_fn": nn.ReLU,
        "optimizer_kwargs": {"betas": (0.9, 0.99), "fused": True},
    }
    model = RecurrentPPO(
        "MlpLstmPolicy",
        OwnRewards(env) if task["feedback_delay"] else env,
        learning_rate=LinearSchedule(rate, 0, 1),
        n_steps=n_steps,
        batch_size=envs * n_steps // minibatches,
        n_epochs=n_epochs,
        gamma=0,
        ent_coef=ent_coef,
        policy_kwargs=network,
        seed=seed,
        device="cpu",
    )
    if our_biases:  # the spread of time scales that our lstm starts with
        model.policy.lstm_actor.bias_hh_l0.data = MEMORIES["lstm"](units).bias_hh_l0.data
    return model
