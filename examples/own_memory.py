"""A memory of your own. Profile it with `hiddenrule profile --memory own_memory:Slots`."""

from torch import nn


class Slots(nn.Module):
    """Each trial is written to the slots that its key picks, and read from those of its query."""

    def __init__(self, width, slots=32, size=8):
        super().__init__()
        self.key, self.query = nn.Linear(width, slots), nn.Linear(width, slots)
        self.value, self.output = nn.Linear(width, size), nn.Linear(size, width)

    def forward(self, inputs, state):  # inputs: (trials, batch, width)
        keys, queries = self.key(inputs).softmax(-1), self.query(inputs).softmax(-1)
        written = (keys[..., None] * self.value(inputs)[..., None, :]).cumsum(0)
        slots = written if state is None else written + state  # (trials, batch, slots, size)
        read = (queries[..., None] * slots).sum(-2)
        return self.output(read.tanh()), slots[-1]


if __name__ == "__main__":
    from hiddenrule_agents.training import check_memory

    check_memory(Slots)
    print("Slots gives the same outputs a trial at a time as on a whole sequence.")
