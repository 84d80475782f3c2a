"""Times RLtools' TD3 on Pendulum, with two hidden ReLU layers and one update a step."""

import re
import sys
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

import gymnasium
import rltools
from gymnasium.spaces import Box
from stopwatch import ITERATIONS, Stopwatch

STEPS = 500  # Of an iteration.


def time_td3(width, batch_size):
    env = gymnasium.make("Pendulum-v1", disable_env_checker=True)
    # It wants actions in ±1. This is quicker than Gymnasium's RescaleAction.
    env = gymnasium.wrappers.TransformAction(env, lambda action: 2 * action, Box(-1, 1, (1,)))
    interface = f"bench_td3_{width}"
    with redirect_stdout(sys.stderr):
        module = rltools.TD3(
            lambda: env,
            interface_name=interface,
            enable_evaluation=False,
            ACTOR_BATCH_SIZE=batch_size,
            CRITIC_BATCH_SIZE=batch_size,
            ACTOR_HIDDEN_DIM=width,
            CRITIC_HIDDEN_DIM=width,
            N_WARMUP_STEPS=STEPS - 100,
            STEP_LIMIT=10**6,
        )
    state = module.State(0)

    # Count env steps in the warm-up only, where counting costs the peer nothing.
    with patch.object(env, "step", wraps=env.step) as counted_step:
        for _ in range(STEPS):
            state.step()

    with Stopwatch() as stopwatch:
        for _ in range(ITERATIONS * STEPS):
            state.step()

    # The compiled loop has no counters, so its work is read from the header it was built from.
    header = Path(rltools.CACHE_PATH, "template", f"rltools_td3_{interface}", "loop_core_config.h")
    built = {k: int(v) for k, v in re.findall(r"\b(\w+) = (\d+);", header.read_text())}

    def parameters(tower, inputs):
        hidden, layers = built[f"{tower}_HIDDEN_DIM"], built[f"{tower}_NUM_LAYERS"]
        return (inputs + 1) * hidden + (layers - 2) * (hidden + 1) * hidden + hidden + 1

    stopwatch.report(
        steps=ITERATIONS * counted_step.call_count,
        updates=ITERATIONS * STEPS // built["CRITIC_TRAINING_INTERVAL"],
        parameters=parameters("ACTOR", 3) + 2 * parameters("CRITIC", 3 + 1),
    )
