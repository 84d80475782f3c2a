"""The rows of docs/results.md, and with them those of docs/general.md and docs/controls.md."""

import control_rows
import scoreboard_rows
from learning_row import SUCCESS, Row


def on_one_rank_and_two(name, overrides, *rest):
    return Row(name, overrides, *rest), Row(f"{name}_2", f"{overrides} launcher.num_cpu=2", *rest)


def with_and_without_memory(algo):
    overrides = f"algo={algo} env=cartpole_no_velocity"
    yield Row(f"{algo}_memory", overrides)
    yield Row(f"{algo}_no_memory", f"{overrides} algo.network.memory=none")


def on_pendulum(name, overrides, published=""):
    return Row(f"{name}_pendulum", f"{overrides} env=pendulum compile=true", published)


def on_fetch(name, overrides, published="", first=""):
    overrides = f"algo=her {overrides} eval.every=20000"
    return Row(name, overrides, published, SUCCESS, 50, (1,), first)


# With the scores that OpenAI baselines publishes for 10M steps.
GAMES = {
    "Breakout": {"trpo": 15, "ppo": 114},
    "SpaceInvaders": {"trpo": 458, "ppo": 557},
    "Qbert": {"trpo": 2486, "ppo": 7012},
}


def on_atari(game):
    # A policy starts all but uniform, and at this rate stays so.
    untrained = f"algo=ppo env=atari env.id={game} steps=1024 algo.lr=1e-12"
    yield Row(f"random_{game.lower()}", untrained, seeds=(1,))
    for algo, published in GAMES[game].items():
        name, task = f"{algo}_{game.lower()}", f"env=atari env.id={game} steps=999424"
        seeds = (7,) if algo == "ppo" else (9,)
        yield Row(name, f"algo={algo} {task}", f"{published:,} at 10M steps", seeds=seeds)
        yield Row(f"{name}_classic", f"+experiment={algo}_atari_classic {task}", seeds=(1,))


TABLES = {
    "on_policy": [
        *on_one_rank_and_two("ppo_cartpole", "algo=ppo env=cartpole", "500"),
        *on_one_rank_and_two("trpo_cartpole", "algo=trpo env=cartpole", "500"),
        Row("a2c_cartpole", "algo=a2c env=cartpole", "500", seeds=tuple(range(1, 11))),
        Row("acktr_cartpole", "algo=acktr env=cartpole", seeds=tuple(range(11, 19))),
        Row("reinforce_cartpole", "algo=reinforce env=cartpole"),
        *on_one_rank_and_two("ppo_pendulum", "algo=ppo env=pendulum", "−172"),
        *on_one_rank_and_two("trpo_pendulum", "algo=trpo env=pendulum", "−175"),
        Row("ppo_beta", "algo=ppo env=pendulum algo.actions.distribution=beta"),
        *with_and_without_memory("ppo"),
        *with_and_without_memory("a2c"),
        *with_and_without_memory("trpo"),
    ],
    "off_policy": [
        Row("dqn_cartpole", "algo=dqn env=cartpole"),
        on_pendulum("ddpg", "algo=ddpg", "−152"),
        on_pendulum("ddpg_ou", "algo=ddpg algo.noise.normal=0 algo.noise.ou=0.2"),
        on_pendulum("ddpg_parameter", "algo=ddpg algo.noise.normal=0 algo.noise.parameter=0.2"),
        on_pendulum("td3", "algo=td3", "−152"),
        on_pendulum("sac", "algo=sac"),
    ],
    "exploration": [
        Row("ppo_rnd_mountaincar", "+experiment=rnd_mountaincar"),
        Row("ppo_mountaincar", "+experiment=rnd_mountaincar 'algo.components=[]'"),
    ],
    "mujoco": [
        Row("ppo_hopper", "algo=ppo env=hopper", "2,383"),
        Row("trpo_hopper", "algo=trpo env=hopper", "1,913"),
        Row("ppo_halfcheetah", "algo=ppo env=halfcheetah", "1,443"),
        Row("td3_halfcheetah", "algo=td3 env=halfcheetah", "9,583 at 1M steps"),
        Row("sac_halfcheetah", "algo=sac env=halfcheetah"),
    ],
    "pong": [
        Row("trpo_pong", "algo=trpo env=atari_pong", "2.8 at 10M steps", seeds=(*range(13, 19),)),
        Row("pong_fast", "+experiment=pong_fast", "13.7 at 10M steps", seeds=(24, 25, 26)),
    ],
    "atari": [row for game in GAMES for row in on_atari(game)],
    "fetch": [
        on_fetch("her_fetch_push", "env=fetch_push"),
        on_fetch(
            "her_fetch_pick_shown",
            "env=fetch_pick_and_place steps=140000 algo.demonstrations.file=$runs/fetch.npz",
            "0.95",
            first="demonstrate $runs/fetch.npz --episodes 100",
        ),
        on_fetch("her_fetch_pick", "env=fetch_pick_and_place steps=140000", "0.35"),
    ],
    "goals": [
        Row("her_bitflip", "algo=her_dqn env=bitflip", "", SUCCESS, 100),
        Row(
            "no_her_bitflip",
            "algo=her_dqn env=bitflip algo.her.strategy=none",
            "",
            SUCCESS,
            100,
        ),
        Row("her_fetch_reach", "algo=her env=fetch_reach", "1.0", SUCCESS, 50),
        *(row for each in control_rows.MAZES for row in (each.method, each.control)),
    ],
    "agents": [
        *(
            Row(
                f"{algo}_spread{suffix}",
                f"algo={algo} env=simple_spread{suffix}",
                episodes=200,
                seeds=seeds,
            )
            for algo in ("ippo", "mappo")
            for suffix, seeds in (("_arrays", (1, 2, 3)), ("", (1,)))
        ),
        Row("pathfinding_7", "algo=ippo env=pathfinding", "", SUCCESS, 200),
        Row(
            "pathfinding_20",
            "+experiment=pathfinding_20 eval.kwargs.max_steps=256",
            "",
            SUCCESS,
            100,
        ),
    ],
    "controls": control_rows.ROWS,
    **scoreboard_rows.TABLES,
}
ROWS = {row.name: row for rows in TABLES.values() for row in rows}

# The rows that each figure is drawn from, and which of the report's images it takes.
FIGURES = {
    "hopper": (("ppo_hopper", "trpo_hopper"), ("steps",)),
    "halfcheetah": (("ppo_halfcheetah", "td3_halfcheetah", "sac_halfcheetah"), ("steps",)),
    "qbert": (("trpo_qbert", "ppo_qbert"), ("steps",)),
    "fetch": (("her_fetch_pick_shown", "her_fetch_pick"), ("evaluation",)),
    "maze": (("vds_maze_a", "vds_maze_a_her"), ("evaluation", "maze-1")),
}
