"""The rows of docs/controls.md: each method, and the same run without it."""

from dataclasses import dataclass, replace

from learning_row import SUCCESS, Row

# Seeds below these have had a part in the choice of some recipe.
THREE, FIVE = (11, 12, 13), (11, 12, 13, 14, 15)


@dataclass(frozen=True)
class Comparison:
    title: str
    task: str
    method: Row
    control: Row
    # What the control's command adds to the method's.
    change: str
    # Whether the figure is the steps to a success rate of 0.8, and not the final score.
    is_race: bool = False


def compared(title, task, name, overrides, change, control="control", **rest):
    method = Row(name, overrides, **{"episodes": 50, "seeds": THREE} | rest)
    without = replace(method, name=f"{name}_{control}", overrides=f"{overrides} {change}")
    return Comparison(title, task, method, without, change)


def option(title, task, experiment, change, **rest):
    return compared(title, task, experiment, f"+experiment={experiment}", change, **rest)


def on_maze(letter):
    name, overrides = f"vds_maze_{letter}", f"algo=vds env=maze_{letter} eval.every=8000"
    task, rest = f"Maze {letter.upper()}: steps to 0.8 success", {"episodes": 100, "seeds": FIVE}
    title, change = "Value disagreement, against HER", "algo.vds.members=0"
    found = compared(title, task, name, overrides, change, "her", metric=SUCCESS, **rest)
    return replace(found, is_race=True)


def meta(title, control, change):
    task, overrides = "Hidden goal: return after 5 episodes", "algo=meta_td3 env=hidden_goal"
    return compared(title, task, "meta_td3", overrides, change, control, seeds=FIVE)


# One meta step of no length: the evaluation adapts from the first weights.
NO_META = "steps=240 algo.meta_lr=1e-12"
POOLING = Row(
    "td3_pooling",
    "algo=td3 env=hidden_goal 'env.wrappers=[pooled_tasks:RandomGoal]' use_recipes=false "
    "steps=96000 algo.gamma=0.8 algo.batch_size=64 algo.lr=2e-3 algo.schedule=linear "
    "algo.tau=0.02 algo.noise.normal=0.3 algo.network.hidden=[64,64]",
    seeds=FIVE,
)
NO_WRAPPERS, GAUSSIAN = "'env.wrappers=[]'", "algo.actions.distribution=gaussian"
CAR = "MountainCarContinuous"

MAZES = on_maze("a"), on_maze("b")
COMPARISONS = [
    meta("Meta-TD3, against learning from scratch", "scratch", NO_META),
    meta(
        "Meta-TD3, against pooled pretraining",
        "pooled",
        f"{NO_META} init_from=$runs/{POOLING.name}/$seed",
    ),
    *MAZES,
    option(
        "ACKTR, against A2C",
        "HalfCheetah",
        "acktr_halfcheetah",
        "algo=a2c",
        episodes=10,
        seeds=(21, 22, 23, 24, 25),
    ),
    option("The adaptive KL step", "Pendulum", "adaptive_kl", "algo.desired_kl=null"),
    option("Noisy nets", "MountainCar", "noisy_nets", "algo.network.noisy=false"),
    option("Gradient reuse", "Pendulum", "gradient_reuse", "algo.reuse.gradients=0"),
    option("The representation loss", "DoorKey", "representation", "algo.prediction_coef=0"),
    option(
        "Mirror symmetry",
        "LunarLander",
        "mirror",
        "'~algo.mirror' algo.minibatch_size=128",
        episodes=30,
    ),
    option(
        "Hard seeds",
        "Path finding: maps solved",
        "hard_seeds",
        "algo.hard_seeds.probability=0",
        metric="eval/info/solved",
        episodes=300,
    ),
    option("A history", "CartPole without velocities", "history", NO_WRAPPERS, episodes=20),
    option("Action repeat", CAR, "action_repeat", f"{NO_WRAPPERS} steps=163840", episodes=10),
    option("Binary actions", CAR, "binary_actions", GAUSSIAN, episodes=10),
    option("Beta actions", "Inventory", "beta_actions", GAUSSIAN),
    option("A spread for each state", "Inventory", "state_spread", "algo.actions.spread=learned"),
    option("A sigmoid on the mean", "Inventory", "sigmoid_mean", "algo.actions.mean_sigmoid=null"),
    option("A fall penalty", "Hopper", "fall_penalty", NO_WRAPPERS, episodes=20),
    option("A second value network", "Pendulum", "second_value", "'algo.network.second_value=[]'"),
    option("Phases", "Pendulum", "phases", "'algo.network.phases.starts=[]'"),
]
ROWS = [POOLING, *dict.fromkeys(row for each in COMPARISONS for row in (each.method, each.control))]
