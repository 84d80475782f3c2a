"""The rows of docs/general.md: the general settings on each task."""

from learning_row import Row

# Where episodes are short and differ much, more of them are scored.
TASKS = {
    "cartpole": ("env.id=CartPole-v1", 20),
    "acrobot": ("env.id=Acrobot-v1", 100),
    "pendulum": ("env.id=Pendulum-v1", 100),
    "lunarlander": ("env.id=LunarLander-v3", 50),
    "lunarlander_continuous": ("env.id=LunarLanderContinuous-v3", 50),
    "mountaincar": ("env.id=MountainCar-v0", 100),
    "mountaincar_continuous": ("env.id=MountainCarContinuous-v0", 20),
    "taxi": ("env.id=Taxi-v4", 100),
    "doorkey": ("env=minigrid_doorkey", 50),
    "bipedalwalker": ("env.id=BipedalWalker-v3", 20),
    "inventory": ("env=inventory", 100),
    **{
        name.lower(): (f"env.id={name}-v5", 20)
        for name in ("Hopper", "Walker2d", "HalfCheetah", "Ant", "Humanoid", "Swimmer")
    },
    "camera": ("env.entry_point=scoreboard_tasks:Camera", 100),
    "camera_discrete": ("env.entry_point=scoreboard_tasks:Camera env.kwargs.discrete=true", 100),
    "reacher": ("env.id=Reacher-v5", 50),
    "pusher": ("env.id=Pusher-v5", 50),
    "cheetah_run": ("env=envpool env.id=CheetahRun-v1", 10),
    "walker_run": ("env=envpool env.id=WalkerRun-v1", 10),
    "minatar_breakout": ("env.id=MinAtar/Breakout-v1", 50),
    "minatar_freeway": ("env.id=MinAtar/Freeway-v1", 10),
}
for task, name in (("cartpole", "CartPole-v1"), ("pendulum", "Pendulum-v1")):
    for units, factor in (("large", 1000), ("small", 0.001)):
        maker = "env.entry_point=scoreboard_tasks:in_other_units"
        overrides = f"{maker} env.kwargs.name={name} env.kwargs.factor={factor}"
        TASKS[f"{task}_{units}"] = overrides, TASKS[task][1]

# Earlier seeds led to changes of the settings.
SEEDS = (7, 8, 9)


def rows(algo, seeds=SEEDS, **tasks):
    """Each task has its thousands of steps, and perhaps a published score."""
    for task, (thousands, *published) in tasks.items():
        env, episodes = TASKS[task]
        overrides = f"algo={algo} {env} steps={1000 * thousands} use_recipes=general"
        yield Row(f"general_{algo}_{task}", overrides, *published, episodes=episodes, seeds=seeds)


RULE = "−66,000 (base stock)"
TABLES = {
    "general_ppo": [
        *rows(
            "ppo",
            cartpole=(100, "500"),
            acrobot=(200, "−74 to −77"),
            pendulum=(100, "−172"),
            lunarlander=(500, "242 at 1M"),
            mountaincar=(200,),
            mountaincar_continuous=(200, "88"),
            taxi=(500, "About 8 is the best"),
            doorkey=(200, "0.96"),
            inventory=(200, RULE),
            bipedalwalker=(1000, "288 at 5M"),
            hopper=(1000, "2,383 to 2,609"),
            walker2d=(1000, "2,288 to 3,589"),
            halfcheetah=(1000, "1,443 to 5,819"),
        )
    ],
    "general_sac": [
        *rows(
            "sac",
            pendulum=(10, "−152 to −172"),
            lunarlander_continuous=(100, "260 at 500k"),
            mountaincar_continuous=(50, "95"),
            inventory=(30, RULE),
            hopper=(300, "2,160"),
            walker2d=(300, "2,470"),
            halfcheetah=(300, "8,593"),
        )
    ],
    "general_dqn": [
        *rows(
            "dqn",
            cartpole=(50, "500"),
            acrobot=(100, "−74 to −77"),
            lunarlander=(200, "154 at 100k"),
            mountaincar=(200, "−101"),
            taxi=(200, "About 8 is the best"),
        )
    ],
    "general_units": [
        *rows("ppo", cartpole_large=(100,), cartpole_small=(100,)),
        *rows("ppo", pendulum_large=(100,), pendulum_small=(100,)),
        *rows("sac", pendulum_large=(10,), pendulum_small=(10,)),
        *rows("dqn", cartpole_large=(50,), cartpole_small=(50,)),
    ],
    "general_others": [
        *rows("trpo", cartpole=(100,), lunarlander=(500,), inventory=(200,), hopper=(1000,)),
        *rows(
            "a2c",
            (13, 14, 15),
            cartpole=(300,),
            lunarlander=(500,),
            inventory=(200,),
            hopper=(1000,),
        ),
        *rows("td3", pendulum=(10,), lunarlander_continuous=(100,), inventory=(30,), hopper=(300,)),
    ],
    "general_images": [
        *rows("ppo", (7,), camera=(100,), camera_discrete=(100,)),
        *rows("sac", (7,), camera=(15,)),
        *rows("dqn", (7,), camera_discrete=(30,)),
    ],
    "general_unseen": [
        *rows(
            "ppo",
            (7,),
            ant=(1000, "1,327 to 3,258"),
            humanoid=(1000, "716 to 787"),
            swimmer=(1000, "67; 282 with a tuned discount"),
            reacher=(1000, "−4.1"),
            pusher=(1000, "−40"),
            cheetah_run=(500, "101"),
            walker_run=(500, "31"),
        ),
        *rows(
            "sac",
            (7,),
            ant=(300, "3,532"),
            humanoid=(300, "3,015"),
            swimmer=(300, "44; 346 with a tuned discount, at 1M"),
            reacher=(100, "−2.6 at 1M"),
            pusher=(100, "−22.5 at 1M"),
            cheetah_run=(250, "586 at 500k"),
            walker_run=(250, "516 at 500k"),
        ),
        *rows("dqn", (7,), minatar_breakout=(1000, "9"), minatar_freeway=(1000, "48")),
    ],
}
