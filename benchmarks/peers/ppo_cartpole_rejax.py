"""Rejax's PPO on gymnax's CartPole: 8 × 128 steps, two 64-64 tanh towers."""

import jax
from rejax import PPO
from stopwatch import ITERATIONS, Stopwatch

ppo = PPO.create(
    env="CartPole-v1",
    num_envs=8,
    num_steps=128,
    num_epochs=4,
    num_minibatches=4,
    agent_kwargs={"hidden_layer_sizes": (64, 64), "activation": "tanh"},
)


def train(state):
    """The loop inside `PPO.train`, without the evaluations."""
    return jax.lax.fori_loop(0, ITERATIONS, lambda _, state: ppo.train_iteration(state), state)


state = ppo.init_state(jax.random.PRNGKey(0))
compiled_train = jax.jit(train).lower(state).compile()
with Stopwatch() as stopwatch:
    state = jax.block_until_ready(compiled_train(state))

weights = state.actor_ts.params, state.critic_ts.params
stopwatch.report(
    steps=int(state.global_step),
    updates=int(state.actor_ts.step),
    parameters=sum(leaf.size for leaf in jax.tree.leaves(weights)),
)
