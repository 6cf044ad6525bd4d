"""The models as a textbook would write them: the reference for the tests and the rival in the benchmarks."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils.parametrizations import weight_norm


class Block(nn.Module):
    def __init__(self, channels, filters, kernel_size, dilation, dropout):
        super().__init__()
        self.padding = (kernel_size - 1) * dilation
        self.first = weight_norm(nn.Conv1d(channels, filters, kernel_size, dilation=dilation))
        self.second = weight_norm(nn.Conv1d(filters, filters, kernel_size, dilation=dilation))
        self.dropout = nn.Dropout(dropout)
        self.shortcut = nn.Conv1d(channels, filters, 1) if channels != filters else nn.Identity()

    def forward(self, x):
        y = x
        for conv in (self.first, self.second):
            y = self.dropout(torch.relu(conv(nn.functional.pad(y, (self.padding, 0)))))
        return torch.relu(y + self.shortcut(x))


def stack(channels, filters, kernel_size, dilations, dropout):
    blocks = [Block(filters if i else channels, filters, kernel_size, d, dropout) for i, d in enumerate(dilations)]
    return nn.Sequential(*blocks)


class TCN(nn.Module):
    def __init__(self, channels, outputs, *, kernel_size, filters, dilations, dropout=0.0):
        super().__init__()
        self.blocks = stack(channels, filters, kernel_size, dilations, dropout)
        self.head = nn.Linear(filters, outputs)

    def forward(self, x):  # (batch, time, channels)
        return self.head(self.blocks(x.transpose(1, 2))[:, :, -1])


class BITCA(nn.Module):
    """Bi-TCN without an `attention_dim`, and TCN-AM without `backwards`."""

    def __init__(self, channels, outputs, *, kernel_size, filters, attention_dim, lstm_units, blocks=2, backwards=True):
        super().__init__()
        dilations, width = [2**i for i in range(blocks)], filters * (1 + backwards)
        self.forwards = stack(channels, filters, kernel_size, dilations, 0.0)
        self.backwards = stack(channels, filters, kernel_size, dilations, 0.0) if backwards else None
        self.attends = bool(attention_dim)
        if self.attends:
            self.query, self.key, self.value = (nn.Linear(width, attention_dim, bias=False) for _ in range(3))
        self.lstm = nn.LSTM(attention_dim or width, lstm_units, batch_first=True)
        self.head = nn.Linear(lstm_units, outputs)

    def forward(self, x):  # (batch, time, channels)
        x = x.transpose(1, 2)
        h = torch.cat([self.forwards(x), self.backwards(x.flip(2)).flip(2)], 1) if self.backwards else self.forwards(x)
        h = h.transpose(1, 2)
        if self.attends:
            q, k, v = self.query(h), self.key(h), self.value(h)
            h = torch.softmax(q @ k.transpose(1, 2) / k.shape[2] ** 0.5, dim=2) @ v
        return self.head(self.lstm(h)[0][:, -1])


def step(model, optimizer, x, y):
    optimizer.zero_grad()
    nn.functional.mse_loss(model(x), y).backward()
    optimizer.step()


def copy_weights(plain, ours):
    """Gives `ours` the weights of `plain`. Returns each parameter, its twin, and how to lay the twin out alike."""
    names = {
        "parametrizations.weight.original0": ("length", torch.flatten),
        # Our tap j reaches j steps back; a Conv1d's last tap is the present.
        "parametrizations.weight.original1": ("direction", lambda weight: weight.permute(2, 1, 0).flip(0)),
        "shortcut.weight": ("shortcut.weight", lambda weight: weight[:, :, 0]),
    }
    pairs = []
    for name, twin in plain.named_parameters():
        ending = next((ending for ending in names if name.endswith(ending)), "")
        own_ending, arrange = names.get(ending, ("", lambda weight: weight))
        parameter = ours.get_parameter(name.removesuffix(ending) + own_ending)
        parameter.data.copy_(arrange(twin.data))
        pairs.append((parameter, twin, arrange))
    return pairs


def rbf_kernel(a, b, p):
    squared = (a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T
    return np.exp(-p * squared)


def mlssvr_fit(x, y, gamma, coupling, p):
    """The full bordered system of Xu et al., solved by LU."""
    samples, m = y.shape
    h = np.kron(np.ones((m, m)) + m / coupling * np.eye(m), rbf_kernel(x, x, p))
    h[np.diag_indices_from(h)] += 1 / gamma
    border = np.kron(np.eye(m), np.ones((samples, 1)))
    system = np.block([[np.zeros((m, m)), border.T], [border, h]])
    solution = np.linalg.solve(system, np.concatenate([np.zeros(m), y.T.ravel()]))
    return solution[m:].reshape(m, samples).T, solution[:m]


def mlssvr_predict(x_new, x, alpha, bias, coupling, p):
    return rbf_kernel(x_new, x, p) @ (alpha.sum(1, keepdims=True) + alpha.shape[1] / coupling * alpha) + bias
