"""An intrinsic reward from hashed counts (Tang et al., 2017). From this folder:

drillbook train env=mountaincar_continuous 'algo.components=[count_bonus:CountBonus]'
"""

import torch
from gymnasium.spaces import Box

import drillbook
from drillbook.contracts import ConfigError, NonNegative

BITS = 16


class CountBonus(drillbook.Component):
    """Pays weight / √count, where observations count as one if no random plane parts them."""

    def __init__(self, weight: NonNegative = 1.0):
        self.weight = weight

    def check(self, config, spaces):
        if not (isinstance(spaces.observation, Box) and spaces.observation.is_bounded()):
            raise ConfigError("CountBonus needs a bounded Box of observations.", "algo.components")

    def setup(self, learner, envs):
        self.comm, space = learner.context.comm, learner.sample_spaces.observation
        low, high = (torch.tensor(each).flatten().float() for each in (space.low, space.high))
        normals = torch.randn(BITS, len(low)) / (high - low).clamp(min=1e-8)
        points = low + (high - low) * torch.rand(BITS, len(low))
        self.register_buffer("normals", normals)
        self.register_buffer("offsets", (normals * points).sum(1))
        self.register_buffer("counts", torch.zeros(2**BITS))

    def cells(self, transitions):
        observations = transitions["next_observations"].float().reshape(-1, self.normals.shape[1])
        sides = observations @ self.normals.T > self.offsets
        return (sides * 2 ** torch.arange(BITS, device=sides.device)).sum(1)

    def rewards(self, transitions):
        counts = self.counts[self.cells(transitions)]
        return transitions["rewards"] + self.weight / counts.clamp(min=1).sqrt()

    def update(self, transitions, progress):
        visits = self.cells(transitions).bincount(minlength=2**BITS).double().cpu().numpy()
        self.counts += self.counts.new_tensor(self.comm.sum(visits))  # Those of all ranks.
        return {"cells_seen": self.counts.count_nonzero()}
