"""A baseline agent in an ordinary Gymnasium loop."""

import gymnasium as gym
import numpy as np

from hiddenrule_agents import make_agent
from hiddenrule_env import Outcome

env = gym.make("HiddenRule-v0", schedule="every:50", render_mode="ansi")
agent = make_agent("delta+softmax:tau=0.05", env.unwrapped.task)
agent.reset(1, np.random.default_rng(0))
point, _ = env.reset(seed=0)

rewards, truncated = [], False
while not truncated:
    action = agent.act(point)
    next_point, reward, _, truncated, _ = env.step(action)
    agent.learn(Outcome(point, action, reward))
    point = next_point
    rewards.append(reward)

print(env.render())
print("mean reward:", np.mean(rewards))
print("switches at:", np.flatnonzero(env.unwrapped.annotations().switches))
