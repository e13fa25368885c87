"""SB3's PPO on a task of the memory suite. Its options are the settings that decide if it learns.

python sb3_memory_suite.py capacity-8 --history 32 --trial-features --steps 500000
python sb3_memory_suite.py delay-3
hiddenrule profile --agent 'ppo=sb3:models/{task}.zip'
"""

import argparse
from pathlib import Path

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

from hiddenrule_agents.benchmark import MEMORY_SUITE, benchmark
from hiddenrule_agents.sb3 import HiddenRuleVecEnv, SB3Policy, TrialFeatures


class PairRewards(BaseCallback):
    """Credits each action with the reward that it earned, which arrived `delay` steps later.

    `n_steps` must exceed the delay and divide the horizon, so that no rollout spans two episodes.
    """

    def _on_step(self):
        return True

    def _on_rollout_end(self):
        buffer, delay = self.model.rollout_buffer, self.training_env.task.feedback_delay
        buffer.returns[:-delay] = buffer.rewards[delay:]
        buffer.returns[-delay:] = buffer.values[-delay:]  # not paid yet, so no advantage
        buffer.advantages[:] = buffer.returns - buffer.values


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("task", nargs="?", default="delay-3", choices=MEMORY_SUITE)
parser.add_argument("--steps", type=int, default=1_000_000)
parser.add_argument("--history", type=int, default=8)
parser.add_argument("--gamma", type=float, default=0.0)
parser.add_argument("--entropy", type=float, default=0.3)
for flag in ("--points", "--trial-features", "--unpaired"):
    parser.add_argument(flag, action="store_true")
given = parser.parse_args()

torch.set_num_threads(1)
task = MEMORY_SUITE[given.task]
layers = {"net_arch": {"pi": [64, 64], "vf": [32]}, "activation_fn": torch.nn.ReLU}
if given.trial_features:
    layers["features_extractor_class"] = TrialFeatures
model = PPO(
    "MlpPolicy",
    HiddenRuleVecEnv(64, history=given.history, regions=not given.points, **task.keywords()),
    gamma=given.gamma,
    ent_coef=given.entropy,
    learning_rate=3e-3,
    n_steps=32,
    batch_size=512,
    n_epochs=2,
    policy_kwargs=layers,
    seed=0,
)
model.learn(given.steps, PairRewards() if task.feedback_delay and not given.unpaired else None)
Path("models").mkdir(exist_ok=True)
model.save(f"models/{given.task}.zip")
results = benchmark({"ppo": SB3Policy(model)}, {given.task: task}, episodes=500)
print(results.frame()[["agent", "accuracy", "score"]])
