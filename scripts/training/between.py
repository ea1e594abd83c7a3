"""The network that makes the frame between two others. `between.rs` builds the same from its weights.

It estimates motion from coarse to fine. Each level warps both frames to the wanted moment by the motion
found so far, and corrects that motion from what still differs. All levels but the finest share their
weights, so a larger frame simply gets more of them.

The state has eight channels: the motion from the first frame to the second as each of them is to be
read, in the frames' own pixels; how much the second is preferred; and three that a level leaves for the next.
"""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn

STATE = 8
BLOCKS = 4
# The state's last four channels fade from level to level, so that more levels do not pile them up.
KEPT = (1.0,) * 4 + (0.5,) * 4
TRAINED_SHRINKS = (8, 4, 2, 1)


def displaced(picture: Tensor, offsets: Tensor, mode: str, outside: str) -> Tensor:
    """Each pixel is read so many pixels right of and below its own place."""
    height, width = picture.shape[2:]
    across = (torch.arange(width, device=picture.device) + 0.5 + offsets[:, 0]) * (2 / width) - 1
    down = (torch.arange(height, device=picture.device)[:, None] + 0.5 + offsets[:, 1]) * (2 / height) - 1
    return F.grid_sample(picture, torch.stack([across, down], -1), mode, outside, align_corners=False)


def enlarged(state: Tensor, factor: int) -> Tensor:
    return F.interpolate(state, scale_factor=factor, mode="bilinear")


def warped(pair: Tensor, motion: Tensor, moment: Tensor, mode: str, outside: str) -> Tensor:
    """`pair` has all the first frames and then all the second ones."""
    offsets = torch.cat([-moment * motion[:, :2], (1 - moment) * motion[:, 2:4]])
    return displaced(pair, offsets, mode, outside)


def views_of_pair() -> Tensor:
    """What the first layer sees of two pixels: both, centred, their difference, and their shares."""
    first, second = torch.eye(8).split(4)
    grey = 0.45 * (first[3] + second[3])
    colours = [4 * (first[:3] - grey), 4 * (second[:3] - grey), 8 * (first[:3] - second[:3])]
    return torch.cat([*colours, 2 * first[3:], 2 * second[3:]])


def views_of_state() -> Tensor:
    """Filters for the slopes of the motion, for how its two readings differ, and for the other channels."""
    weight = torch.zeros(16, STATE, 3, 3)
    for index, (y, x) in enumerate([(0, 1), (1, 0), (1, 2), (2, 1)]):
        for axis in range(2):
            weight[2 * index + axis, axis:4:2, y, x], weight[2 * index + axis, axis:4:2, 1, 1] = 0.15, -0.15
    for axis in range(2):
        weight[8 + axis, axis, 1, 1], weight[8 + axis, 2 + axis, 1, 1] = 0.5, -0.5
    for channel in range(4, STATE):
        weight[6 + channel, channel, 1, 1] = 0.4
    return weight


def corrections() -> Tensor:
    """The last layer's first outputs move both readings alike, and the next move them apart."""
    mixing = torch.eye(STATE)
    mixing[:4, :4] = torch.kron(torch.tensor([[2, -0.7], [2, 0.7]]), torch.eye(2))
    return mixing


class Level(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.pair_views = nn.Buffer(views_of_pair(), persistent=False)
        self.state_views = nn.Buffer(views_of_state(), persistent=False)
        self.corrections = nn.Buffer(corrections(), persistent=False)
        self.is_motion = nn.Buffer((torch.arange(STATE) < 4).view(-1, 1, 1), persistent=False)
        self.first = nn.Conv2d(len(self.pair_views), width // 2, 4, 2, 1)
        self.second = nn.Conv2d(width // 2, width, 4, 2, 1)
        self.hint = nn.Conv2d(len(self.state_views), width, 3, 1, 1, bias=False)
        self.body = nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1) for _ in range(2 * BLOCKS))
        self.last = nn.Parameter(torch.randn(STATE, 4 * width * 9) * 0.03 / (9 * width) ** 0.5)
        with torch.no_grad():
            for weight in self.hidden()[1::2]:
                weight.mul_(0.3)

    def hidden(self) -> list[Tensor]:
        return [weight for weight in self.body.parameters() if weight.ndim == 4]

    def folded(self) -> dict[str, Tensor]:
        """The layers whose fixed mixing only serves to train them faster."""
        return {
            "first.weight": torch.einsum("oiyx,ij->ojyx", self.first.weight, self.pair_views),
            "last.weight": (self.corrections @ self.last).view(4 * STATE, -1, 3, 3),
        }

    def forward(self, pair: Tensor, state: Tensor | None, shrink: int) -> Tensor:
        """Returns a correction of the state at half the size of `pair`. The state has a quarter of it."""
        units = torch.where(self.is_motion, shrink, 1.0)
        hints = None if state is None else F.conv2d(state / units, self.state_views, padding=1).tanh()
        first, last = (w.contiguous(memory_format=torch.channels_last) for w in self.folded().values())
        pair = torch.cat(pair.chunk(2), 1).contiguous(memory_format=torch.channels_last)
        with torch.autocast("cuda", torch.half, enabled=pair.is_cuda, cache_enabled=False):
            features = self.second(F.silu(F.conv2d(pair, first, self.first.bias, 2, 1)))
            if hints is not None:
                features = features + self.hint(hints)
            for inner, outer in zip(self.body[::2], self.body[1::2], strict=True):
                features = features + outer(F.silu(inner(features)))
            squares = F.conv2d(features, last, padding=1)
        return F.pixel_shuffle(squares.float().contiguous(), 2) * units


class Between(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coarse, self.fine = Level(128), Level(64)
        self.kept = nn.Buffer(torch.tensor(KEPT).view(-1, 1, 1), persistent=False)

    def hidden(self) -> list[Tensor]:
        return self.coarse.hidden() + self.fine.hidden()

    def forward(
        self, first: Tensor, second: Tensor, moment: Tensor, shrinks: tuple[int, ...] = TRAINED_SHRINKS
    ) -> tuple[Tensor, list[Tensor]]:
        """Returns the frame at `moment`, which goes from 0 to 1, and the state after each level."""
        frames = torch.cat([first, second])
        shares = torch.cat([1 - moment, moment]).expand(-1, -1, *first.shape[2:])
        pyramid = [torch.cat([frames, shares], 1)]
        while len(pyramid) < len(shrinks):
            pyramid.append(F.avg_pool2d(pyramid[-1], 2))
        states = [self.coarse(pyramid.pop(), None, shrinks[0])]
        for shrink in shrinks[1:]:
            state, level = states[-1], self.coarse if shrink > 1 else self.fine
            pair = warped(pyramid.pop(), enlarged(state[:, :4] / shrink, 4), moment, "bilinear", "zeros")
            states.append(enlarged(state * self.kept, 2) + level(pair, state, shrink))
        state = enlarged(states[-1][:, :5], 2)
        earlier, later = warped(frames, state, moment, "bicubic", "border").chunk(2)
        return torch.lerp(earlier, later, (state[:, 4:] + moment.logit()).sigmoid()), states

    @torch.no_grad()
    def export(self, path: Path) -> None:
        tensors: dict[str, Tensor] = {"views.weight": self.coarse.state_views}
        for name, level in (("coarse", self.coarse), ("fine", self.fine)):
            own = {key: value for key, value in level.state_dict().items() if key != "last"} | level.folded()
            tensors |= {f"{name}.{key}": value for key, value in own.items()}
        save_file({key: value.half().contiguous().cpu() for key, value in tensors.items()}, path)
