"""The same DQN, exploring with each of the five heads."""

import argparse

from stable_baselines3.common.utils import LinearSchedule
from torch import nn

from hiddenrule_agents import Argmax, Epsilon, EpsilonGreedy, Luce, Softmax
from hiddenrule_agents.sb3 import ChoiceDQN, HiddenRuleVecEnv, SB3Policy, TrialFeatures
from hiddenrule_env import evaluate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=200_000)
steps = parser.parse_args().steps

print(f"{'head':<24}{'greedy':>8}{'drawn':>8}")
for head in [Softmax(tau=0.2), EpsilonGreedy(eps=0.2), Epsilon(eps=0.1), Luce(), Argmax()]:
    model = ChoiceDQN(
        "MlpPolicy",
        HiddenRuleVecEnv(128, history=6),
        head=head,
        gamma=0,  # actions do not move the world
        learning_rate=LinearSchedule(0.005, 0, 1),
        buffer_size=50_000,
        batch_size=256,
        train_freq=1,
        policy_kwargs={"features_extractor_class": TrialFeatures, "activation_fn": nn.ReLU},
        seed=0,
    ).learn(steps)
    greedy, drawn = (evaluate(SB3Policy(model, mode), episodes=200) for mode in (True, False))
    print(f"{head!r:<24}{greedy.accuracy:>8.1%}{drawn.accuracy:>8.1%}")
