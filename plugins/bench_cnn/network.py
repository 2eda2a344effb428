"""The net and its training loop."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

import bench

if TYPE_CHECKING:
    from bench_cnn import Cnn

# Windows (n, channels, window); the changes after them and whether they rose, both (n, horizon).
Examples = tuple[bench.Floats, bench.Floats, bench.Floats]

_KERNEL = 3
_WEIGHT_DECAY = 1.0
_INFERENCE_BATCH = 4096


class Network(nn.Module):
    """Causal convolutions, then one linear layer for each step's change and its logit of a rise."""

    def __init__(self, net: "Cnn", channels: int, horizon: int) -> None:
        super().__init__()
        stack: list[nn.Module] = []
        length = net.window
        for layer in range(net.layers):
            stride = 2 if layer else 1
            # Padded on the left alone, by as much as puts the newest row at the end of a kernel.
            padding = _KERNEL - 1 - (length - 1) % stride
            stack += [
                nn.ConstantPad1d((padding, 0), 0.0),
                nn.Conv1d(net.filters if layer else channels, net.filters, _KERNEL, stride),
                nn.GELU(),
            ]
            length = (length + padding - _KERNEL) // stride + 1
        self.body = nn.Sequential(*stack)
        self.dropout = nn.Dropout(net.dropout)
        self.head = nn.Linear(2 * net.filters, 2 * horizon)
        # Training then starts from the mean change, which is hard to beat on a market.
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)

    def forward(self, recent: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(recent)
        # The newest position and the window's mean: a weight for each position would fit noise.
        summary = torch.cat([features[:, :, -1], features.mean(dim=2)], dim=1)
        changes, logits = self.head(self.dropout(summary)).chunk(2, dim=1)
        return changes, logits

    def loss(self, recent: Tensor, changes: Tensor, rose: Tensor) -> Tensor:
        forecast, logits = self(recent)
        direction = nn.functional.binary_cross_entropy_with_logits(logits, rose)
        return nn.functional.mse_loss(forecast, changes) + direction

    def forecast(self, recent: bench.Floats) -> tuple[bench.Floats, bench.Floats]:
        """The standardised changes and the chances of a rise."""
        with torch.inference_mode():
            outputs = [self(batch) for batch in _tensor(recent).split(_INFERENCE_BATCH)]
        changes, logits = (torch.cat(parts).double() for parts in zip(*outputs, strict=True))
        return changes.numpy(), logits.sigmoid().numpy()


def train(net: "Cnn", training: Examples, validation: Examples | None, seed: int) -> Network:
    torch.manual_seed(seed)
    examples = [_tensor(part) for part in training]
    held_out = [_tensor(part) for part in validation or ()]
    network = Network(net, channels=examples[0].shape[1], horizon=examples[1].shape[1])
    optimizer = torch.optim.AdamW(
        network.parameters(), lr=net.learning_rate, weight_decay=_WEIGHT_DECAY
    )
    stopping = bench.EarlyStopping(net.patience)
    for step in range(1, net.steps + 1):
        batch = torch.randint(len(examples[0]), (net.batch_size,))
        optimizer.zero_grad()
        network.train().loss(*(part[batch] for part in examples)).backward()
        optimizer.step()
        if held_out and (step % net.check_every == 0 or step == net.steps):
            with torch.no_grad():
                if stopping.should_stop(float(network.eval().loss(*held_out)), network):
                    break
    stopping.restore_best(network)
    return network.eval()


def _tensor(values: bench.Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
