"""The memories, against their definitions, and the check of the protocol."""

import pytest
import torch
from torch import nn

from hiddenrule_agents.training import MEMORIES, check_memory, train
from hiddenrule_agents.training.memories import transformer
from hiddenrule_env import Task, evaluate


def scrambled(name, width=8):
    torch.manual_seed(0)
    memory = MEMORIES[name](width).double().requires_grad_(False)
    for weights in memory.parameters():
        weights.normal_(0, 0.3)
    return memory


def convolved(layer, inputs):
    taps = layer.taps.view(4, -1)
    rows = (
        sum(taps[lag] * inputs[t - lag] for lag in range(min(t + 1, 4))) for t in range(len(inputs))
    )
    return torch.stack(list(rows))


@pytest.mark.parametrize("width", [1, 24, 64])
@pytest.mark.parametrize("name", MEMORIES)
def test_stepping_a_built_in_memory_equals_running_it(name, width):
    memory, inputs = scrambled(name, width), torch.randn(70, 2, width, dtype=float) / width
    state, outputs = None, []
    for trial in inputs:
        output, state = memory(trial[None], state)
        outputs.append(output)
    assert torch.allclose(torch.cat(outputs), memory(inputs, None)[0], atol=1e-6)


def test_deltanet_follows_the_delta_rule():
    memory, inputs = scrambled("deltanet"), torch.randn(150, 1, 8, dtype=float)
    fast, expected = torch.zeros(2, 4, dtype=float), []
    for trial in convolved(memory.convolution, memory.project(inputs))[:, 0]:
        query, key, value, rate = trial.split([4, 4, 2, 1])
        query, key = query / query.norm(), key / key.norm()
        fast = fast + rate.sigmoid() * torch.outer(value - fast @ key, key)
        expected.append(memory.output(fast @ query))
    assert torch.allclose(memory(inputs, None)[0][:, 0], torch.stack(expected), atol=1e-3)


def test_the_transformer_attends_to_its_context_by_content_and_distance(monkeypatch):
    monkeypatch.setattr(transformer, "CONTEXT", 70)
    memory, inputs = scrambled("transformer"), torch.randn(100, 1, 8, dtype=float)
    keys, values = convolved(memory.convolution, memory.key_value(inputs))[30:, 0].chunk(2, -1)
    lags, read = torch.arange(69, -1, -1), []
    for head, query in enumerate(memory.query(inputs[-1, 0]).view(2, 2)):
        position = 8 * memory.lag_bias.view(2, 64)[head, lags.clamp(max=63)] - head * lags / 8
        read.append((keys @ query / 2**0.5 + position).softmax(0) @ values)
    _, state = memory(inputs[:99], None)
    for outputs, _ in (memory(inputs, None), memory(inputs[99:], state)):
        assert torch.allclose(outputs[-1, 0], memory.output(torch.cat(read)))


def test_the_window_holds_32_trials():
    inputs = torch.randn(40, 1, 8, dtype=float, requires_grad=True)
    scrambled("window")(inputs, None)[0][-1].sum().backward()
    assert inputs.grad.any(-1).flatten().tolist() == [False] * 8 + [True] * 32


class Wraps(nn.Module):
    """A memory that is one function of a zero gain, the inputs and the state."""

    def __init__(self, function):
        super().__init__()
        self.function, self.gain = function, nn.Parameter(torch.zeros(()))

    def forward(self, inputs, state):
        return self.function(self.gain, inputs, state)


class Normalised(nn.BatchNorm1d):
    def forward(self, inputs, state):
        return super().forward(inputs.flatten(0, 1)).view_as(inputs), None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda _: Wraps(lambda gain, x, state: (x.roll(-1, 0), None)), "peeks ahead"),
        (lambda _: Wraps(lambda gain, x, state: (x + gain * x.mean(0), None)), "peeks ahead"),
        (Normalised, "peeks ahead"),  # only while it trains
        (lambda _: Wraps(lambda gain, x, state: (x.cumsum(0), None)), "state does not carry"),
        (lambda n: nn.GRU(n, n, batch_first=True), "mixes episodes"),
        (lambda n: nn.GRU(n, n, bidirectional=True), "outputs of the inputs' shape"),
        (lambda _: Wraps(lambda gain, x, state: x), r"must return \(outputs, state\)"),
        (lambda _: Wraps(lambda gain, x, state: (x, {})), "a tensor or a tuple of them"),
        (lambda _: Wraps(lambda gain, x, state: (x.log(), None)), "not finite"),
        (lambda _: "gru", "must give a torch module"),
        (nn.GRU(4, 4), "a function from a width"),
    ],
)
def test_a_memory_that_breaks_the_protocol_is_refused(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        check_memory(make)
    with pytest.raises((ValueError, TypeError), match=message):
        train("recurrent", memory=make)


class Unusual(nn.Module):
    """Complex weights and state, dropout, a counter, and a parameter that is never used."""

    def __init__(self, width):
        super().__init__()
        self.write = nn.Parameter(torch.randn(width, width, dtype=torch.cfloat) / width)
        self.dropout, self.unused = nn.Dropout(0.1), nn.Parameter(torch.zeros(2, 2, 2))
        self.register_buffer("count", torch.tensor(0))

    def forward(self, inputs, state):
        hidden, outputs = 0 if state is None else state[0][0], []
        for new in self.dropout(inputs).cfloat() @ self.write:
            outputs.append(hidden := (0.8 + 0.1j) * hidden + new)
        return torch.stack(outputs).real, ((hidden,), None)


@pytest.mark.parametrize("inputs", ["points", "regions"])
def test_an_unusual_memory_trains_and_is_kept(inputs, tmp_path):
    task = Task(horizon=20)
    trained = train("recurrent", task, memory=Unusual, inputs=inputs, steps=15_000, envs=32)
    trained.save(tmp_path)
    loaded = type(trained).load(tmp_path, Unusual)
    assert trained.settings["memory"].endswith("test_memories:Unusual")
    assert evaluate(trained.agent(), task, 100).accuracy > 0.6
    assert (
        evaluate(loaded.agent(), task, 100).accuracy
        == evaluate(trained.agent(), task, 100).accuracy
    )


@pytest.mark.parametrize("inputs", ["points", "regions"])
def test_a_memory_that_overflows_on_long_episodes_is_named(inputs):
    def grows(gain, inputs, state):
        outputs = [state := 3 * (0 if state is None else state) + trial for trial in inputs]
        return torch.stack(outputs), state

    with pytest.raises(ValueError, match="the network's outputs are not finite"):
        train("recurrent", memory=lambda _: Wraps(grows), inputs=inputs)
