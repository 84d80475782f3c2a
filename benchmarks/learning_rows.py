"""The rows of docs/results.md, and with them those of docs/general.md."""

import scoreboard_rows
from learning_row import Row

SUCCESS = "eval/success_rate"


def on_one_rank_and_two(name, overrides, *rest):
    return Row(name, overrides, *rest), Row(f"{name}_2", f"{overrides} launcher.num_cpu=2", *rest)


def with_and_without_memory(algo):
    overrides = f"algo={algo} env=cartpole_no_velocity"
    yield Row(f"{algo}_memory", overrides)
    yield Row(f"{algo}_no_memory", f"{overrides} algo.network.memory=none")


def on_pendulum(name, overrides, published=""):
    return Row(f"{name}_pendulum", f"{overrides} env=pendulum compile=true", published)


def on_maze(algo, maze):
    overrides = f"algo={algo} env={maze} eval.every=8000"
    return Row(f"{algo}_{maze}", overrides, "", SUCCESS, 100, (1, 2, 3, 4, 5))


def on_20_by_20(name, overrides):
    overrides = f"+experiment=pathfinding_20 {overrides}".strip()
    return Row(f"pathfinding_20{name}", overrides, "", SUCCESS, 100)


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
        yield Row(name, f"algo={algo} {task}", f"{published:,} at 10M steps", seeds=(1,))
        yield Row(f"{name}_classic", f"+experiment={algo}_atari_classic {task}", seeds=(1,))


META = "algo=meta_td3 env=pendulum_family compile=true"
# One meta step of no length, and no pull towards the start: its evaluation is plain TD3.
NO_META = f"{META} steps=2400 algo.meta_lr=1e-12 algo.proximal=1e-9"
POOLED = (
    "algo=td3 env=pendulum_family compile=true steps=192000 algo.gamma=0.95 algo.reward_scale=0.1 "
    "algo.batch_size=64 'env.wrappers=[pooled_tasks:RandomTask]'"
)
NO_LESSONS, NO_CLONING = "'curriculum.lessons=[]'", "algo.agents.cloning=0"


def on_another_family(name, ranges):
    family = f"'algo.tasks.ranges={{{ranges}}}'"
    yield Row(f"meta_td3_{name}", f"{META} {family}", episodes=100)
    yield Row(f"td3_from_scratch_{name}", f"{NO_META} {family}", episodes=100)


TABLES = {
    "on_policy": [
        *on_one_rank_and_two("ppo_cartpole", "algo=ppo env=cartpole", "500"),
        *on_one_rank_and_two("trpo_cartpole", "algo=trpo env=cartpole", "500"),
        Row("a2c_cartpole", "algo=a2c env=cartpole", "500", seeds=tuple(range(1, 11))),
        Row("acktr_cartpole", "algo=acktr env=cartpole"),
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
        Row("trpo_pong", "algo=trpo env=atari_pong", "2.8 at 10M steps"),
        Row("pong_fast", "+experiment=pong_fast", "13.7 at 10M steps"),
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
        *(on_maze(algo, maze) for maze in ("maze_a", "maze_b") for algo in ("vds", "her")),
    ],
    "meta": [
        Row("meta_td3", META, episodes=100),
        Row("td3_from_scratch", NO_META, episodes=100),
        Row("td3_pooling", POOLED, episodes=100),
        Row(
            "td3_pooled",
            f"{NO_META} init_from=$runs/td3_pooling/$seed",
            episodes=100,
        ),
        *on_another_family("light", "gravity:[2,5],mass:[0.4,0.8],target:[-2,2]"),
        *on_another_family("heavy", "gravity:[1,5],mass:[0.5,1.5],target:[-2,2]"),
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
        on_20_by_20("", ""),
        on_20_by_20("_no_lessons", NO_LESSONS),
        on_20_by_20("_no_cloning", NO_CLONING),
        on_20_by_20("_plain", f"{NO_LESSONS} {NO_CLONING}"),
    ],
    **scoreboard_rows.TABLES,
}
ROWS = {row.name: row for rows in TABLES.values() for row in rows}

# The rows that each figure is drawn from, and which of the report's images it takes.
FIGURES = {
    "hopper": (("ppo_hopper", "trpo_hopper"), ("steps",)),
    "halfcheetah": (("ppo_halfcheetah", "td3_halfcheetah", "sac_halfcheetah"), ("steps",)),
    "qbert": (("trpo_qbert", "ppo_qbert"), ("steps",)),
    "fetch": (("her_fetch_pick_shown", "her_fetch_pick"), ("evaluation",)),
    "maze": (("vds_maze_a", "her_maze_a"), ("evaluation", "maze-1")),
}
