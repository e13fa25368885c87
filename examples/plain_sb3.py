"""Plain Stable-Baselines3 on `gym.make`. `Feedback` lets the policy see its last rewards."""

import sys

import gymnasium as gym
from stable_baselines3 import PPO

from hiddenrule_agents.sb3 import SB3Policy
from hiddenrule_env import evaluate
from hiddenrule_env.wrappers import Feedback

steps = int(sys.argv[-1]) if "--steps" in sys.argv else 200_000
env = Feedback(gym.make("HiddenRule-v0"), history=3)
model = PPO("MlpPolicy", env, gamma=0, ent_coef=0.3, learning_rate=3e-3, batch_size=256, seed=0)
print(evaluate(SB3Policy(model.learn(steps)), episodes=1000))
