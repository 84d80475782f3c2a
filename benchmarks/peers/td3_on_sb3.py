"""Times Stable-Baselines3's TD3 on Pendulum, with two hidden ReLU layers and one update a step."""

import numpy as np
from stable_baselines3 import TD3
from stable_baselines3.common.noise import NormalActionNoise
from stopwatch import ITERATIONS, Stopwatch

STEPS = 500  # Of an iteration.


def warmed_up(algorithm, width, batch_size, **policy):
    """Like drillbook, it gathers an iteration's steps and then makes as many updates."""
    model = algorithm(
        "MlpPolicy",
        "Pendulum-v1",
        batch_size=batch_size,
        learning_starts=100,
        train_freq=STEPS,
        gradient_steps=STEPS,
        action_noise=NormalActionNoise(np.zeros(1), np.full(1, 0.1)),
        policy_kwargs={"net_arch": [width, width], **policy},
        seed=0,
        device="cpu",
    )
    return model.learn(STEPS)


def time_td3(width, batch_size):
    model = warmed_up(TD3, width, batch_size, optimizer_kwargs={"fused": True})
    steps_before, updates_before = model.num_timesteps, model._n_updates
    with Stopwatch() as stopwatch:
        model.learn(ITERATIONS * STEPS, reset_num_timesteps=False)

    trained = [*model.actor.parameters(), *model.critic.parameters()]
    stopwatch.report(
        steps=model.num_timesteps - steps_before,
        updates=model._n_updates - updates_before,
        parameters=sum(parameter.numel() for parameter in trained),
    )
