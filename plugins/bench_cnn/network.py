"""The network and its loss."""

from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor, nn

from bench_cnn.scaling import deviation, min_max, standardised

if TYPE_CHECKING:
    from bench_cnn import Cnn

# In units of the window's volatility, which is nearly 0 after a trading halt and inflates a label.
_LARGEST_LABEL = 6.0


class Outputs(NamedTuple):
    changes: Tensor  # (windows, horizon), in units of the volatility
    logits: Tensor  # (windows, horizon), of ending above the window's last value
    volatility: Tensor  # (windows, 1), of the window's labels


class Network(nn.Module):
    """Causal convolutions, then one linear layer for each step's change and its logit of a rise."""

    def __init__(self, net: "Cnn", channels: int, horizon: int) -> None:
        super().__init__()
        self.scale = min_max if net.scaling == "minmax" else standardised
        stack: list[nn.Module] = []
        length = net.window
        for layer in range(net.layers):
            stride = net.stride if layer else net.first_stride
            # Padded on the left alone, by as much as puts the newest row at the end of a kernel.
            padding = net.kernel - 1 - (length - 1) % stride
            stack += [
                nn.ConstantPad1d((padding, 0), 0.0),
                nn.Conv1d(net.filters if layer else channels, net.filters, net.kernel, stride),
                nn.BatchNorm1d(net.filters) if net.batch_norm else nn.Identity(),
                nn.GELU(),
            ]
            length = (length + padding - net.kernel) // stride + 1
        self.body = nn.Sequential(*stack)
        self.dropout = nn.Dropout(net.dropout)
        self.head = nn.Linear(2 * net.filters, 2 * horizon)

    def forward(self, recent: Tensor) -> Outputs:
        """`recent` holds windows of `Channels.table`, as (windows, rows, 1 + channels)."""
        windows = recent.transpose(1, 2).contiguous()
        features = self.body(self.scale(windows[:, 1:]))
        # The newest position and the window's mean: a weight for each position would fit noise.
        summary = torch.cat([features[:, :, -1], features.mean(dim=2)], dim=1)
        changes, logits = self.head(self.dropout(summary)).chunk(2, dim=1)
        return Outputs(changes, logits, volatility=deviation(windows[:, 0]))


def measures(outputs: Outputs, changes: Tensor | None, rises: Tensor) -> dict[str, Tensor]:
    """For each window, the loss over all steps, and whether the last step's direction is right."""
    loss = nn.functional.binary_cross_entropy_with_logits(outputs.logits, rises, reduction="none")
    if changes is not None:
        labels = (changes / outputs.volatility).clamp(-_LARGEST_LABEL, _LARGEST_LABEL)
        loss = loss + (outputs.changes - labels).square()
    right = (outputs.logits[:, -1] > 0) == (rises[:, -1] > 0)
    return {"loss": loss.mean(dim=1), "accuracy": right.float()}
