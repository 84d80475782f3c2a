"""Times an on-policy learner of SBX."""

import jax
from stopwatch import ITERATIONS, Stopwatch


def time_sbx(model):
    """Compile during two iterations, then time the following ones."""
    batch = model.n_envs * model.n_steps
    policy = model.policy
    model.learn(2 * batch)

    steps_before, updates_before = model.num_timesteps, int(policy.actor_state.step)
    with Stopwatch() as stopwatch:
        model.learn(ITERATIONS * batch, reset_num_timesteps=False)
        weights = jax.block_until_ready((policy.actor_state.params, policy.vf_state.params))

    stopwatch.report(
        steps=model.num_timesteps - steps_before,
        updates=int(policy.actor_state.step) - updates_before,
        parameters=sum(leaf.size for leaf in jax.tree.leaves(weights)),
    )
