import pytest
import torch

from hiddenrule_agents.training import train


@pytest.fixture(autouse=True)
def one_thread():
    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def recurrent():
    return train("recurrent", steps=300_000)
