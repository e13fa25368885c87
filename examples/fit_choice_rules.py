"""Which choice rule made these choices among three snacks?"""

import numpy as np
import pandas as pd

from hiddenrule_agents import Softmax
from hiddenrule_agents.fitting import anova, epsilon_greedy, luce, softmax

rng = np.random.default_rng(0)
snacks = np.array(["apple", "biscuit", "crisps"])
data = pd.DataFrame(rng.uniform(0, 300, (400, 3)), columns=snacks)  # what each is worth, in cents
data["choice"] = snacks[Softmax(tau=60).sample(data, rng)]

models = [fit("choice ~ apple | biscuit | crisps", data) for fit in (softmax, epsilon_greedy, luce)]
print(models[0].summary())
print(anova(*models).round(2).to_string(index=False))
