"""Times SBX's TD3 on Pendulum, with Stable-Baselines3's settings."""

import jax
from sbx import TD3
from stopwatch import ITERATIONS, Stopwatch
from td3_on_sb3 import STEPS, warmed_up


def time_td3(width, batch_size):
    model = warmed_up(TD3, width, batch_size)
    model.learn(STEPS, reset_num_timesteps=False)  # The second call compiles too.
    policy = model.policy
    steps_before, updates_before = model.num_timesteps, int(policy.qf_state.step)
    with Stopwatch() as stopwatch:
        model.learn(ITERATIONS * STEPS, reset_num_timesteps=False)
        weights = jax.block_until_ready((policy.actor_state.params, policy.qf_state.params))

    stopwatch.report(
        steps=model.num_timesteps - steps_before,
        updates=int(policy.qf_state.step) - updates_before,
        parameters=sum(leaf.size for leaf in jax.tree.leaves(weights)),
    )
