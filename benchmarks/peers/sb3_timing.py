"""Times an on-policy learner of Stable-Baselines3 or sb3-contrib."""

import torch
from stopwatch import ITERATIONS, Stopwatch

# The library's own Adam settings, in torch's fastest implementation.
FUSED_ADAM = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}


def time_sb3(build_model):
    """Warm up on a throwaway model with a tiny batch, then time `build_model()`."""
    torch.distributions.Distribution.set_default_validate_args(False)
    build_model(n_steps=16, batch_size=16).learn(1)

    model = build_model()
    model.learn(0)  # Resets the envs, which is start-up.
    with Stopwatch() as stopwatch:
        model.learn(ITERATIONS * model.n_envs * model.n_steps, reset_num_timesteps=False)
    model.env.close()

    adam_states = model.policy.optimizer.state.values()
    stopwatch.report(
        steps=model.num_timesteps,
        updates=max(int(state["step"]) for state in adam_states),
        parameters=sum(parameter.numel() for parameter in model.policy.parameters()),
    )
