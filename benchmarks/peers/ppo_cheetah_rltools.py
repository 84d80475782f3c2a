"""RLtools' PPO on HalfCheetah: 1 × 2,048 steps, two 64-64 towers with its fast tanh."""

import re
import sys
from contextlib import redirect_stdout
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import gymnasium
import rltools
from stopwatch import ITERATIONS, Stopwatch

INTERFACE = "bench_ppo_cheetah"
HEADER = Path(rltools.CACHE_PATH, "template", f"rltools_ppo_{INTERFACE}", "loop_core_config.h")


def compiled_constant(name):
    """The compiled loop has no counters, so its work is read from the header it was built from."""
    return int(re.search(rf"\b{name} = (\d+);", HEADER.read_text())[1])


def tower_parameters(tower, outputs):
    hidden_layers = compiled_constant(f"{tower}_NUM_LAYERS") - 1
    hidden_widths = [compiled_constant(f"{tower}_HIDDEN_DIM")] * hidden_layers
    widths = [*env.observation_space.shape, *hidden_widths, outputs]
    return sum((fan_in + 1) * fan_out for fan_in, fan_out in pairwise(widths))


env = gymnasium.make("HalfCheetah-v5", disable_env_checker=True)
with redirect_stdout(sys.stderr):
    module = rltools.PPO(
        lambda: env,
        interface_name=INTERFACE,
        enable_evaluation=False,
        N_ENVIRONMENTS=1,
        ON_POLICY_RUNNER_STEPS_PER_ENV=2048,
        N_EPOCHS=10,
        BATCH_SIZE=64,
        ACTOR_ACTIVATION_FUNCTION="FAST_TANH",
        CRITIC_ACTIVATION_FUNCTION="FAST_TANH",
        NORMALIZE_OBSERVATIONS=True,
        INITIAL_ACTION_STD=1.0,
        ACTION_ENTROPY_COEFFICIENT=0.0,
        OPTIMIZER_ALPHA=3e-4,
        TOTAL_STEP_LIMIT=10**9,
    )
state = module.State(0)

# Count env steps in the warm-up only, where counting costs the peer nothing.
with patch.object(env, "step", wraps=env.step) as counted_step:
    state.step()
batch = counted_step.call_count

with Stopwatch() as stopwatch:
    for _ in range(ITERATIONS):
        state.step()

minibatches = batch // compiled_constant("BATCH_SIZE")
(actions,) = env.action_space.shape
log_stds = actions
stopwatch.report(
    steps=ITERATIONS * batch,
    updates=ITERATIONS * compiled_constant("N_EPOCHS") * minibatches,
    parameters=tower_parameters("ACTOR", actions) + log_stds + tower_parameters("CRITIC", 1),
)
