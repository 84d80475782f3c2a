"""sb3-contrib's TRPO on Pong: 16 × 512 steps, two small towers."""

from functools import partial

from sb3_contrib import TRPO
from sb3_pong import make_pong
from sb3_timing import FUSED_ADAM, time_sb3
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn


class SmallTower(BaseFeaturesExtractor):
    def __init__(self, observation_space):
        super().__init__(observation_space, features_dim=128)
        self.layers = nn.Sequential(
            nn.Conv2d(4, 8, kernel_size=8, stride=4),
            nn.ReLU(),
            nn.Conv2d(8, 16, kernel_size=4, stride=2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(16 * 9 * 9, 128),
            nn.ReLU(),
        )

    def forward(self, frames):
        return self.layers(frames)


time_sb3(
    partial(
        TRPO,
        "CnnPolicy",
        make_pong(16),
        n_steps=512,
        gamma=0.98,
        gae_lambda=1.0,
        target_kl=0.001,
        cg_damping=0.001,
        cg_max_steps=10,
        sub_sampling_factor=5,
        line_search_shrinking_factor=0.5,
        n_critic_updates=3,
        batch_size=1024,
        learning_rate=1e-4,
        policy_kwargs={
            "features_extractor_class": SmallTower,
            "share_features_extractor": False,
            "net_arch": [],
            **FUSED_ADAM,
        },
        seed=0,
        device="cpu",
    )
)
