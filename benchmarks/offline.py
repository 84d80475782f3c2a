"""Records logs on Hopper and on the inventory task, learns from them, and tabulates the scores.

Whatever the folder already holds is kept, so a stopped benchmark goes on where it was.
"""

import argparse
import json
import statistics
from pathlib import Path

from measurement import BenchmarkError
from pages import fill, table

from drillbook.algos.data.demonstrations import load_demonstrations, save_demonstrations
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import probe_spaces
from drillbook.envs.tasks.inventory import MEAN_DEMAND, base_stock
from drillbook.runner.cli import main as drillbook

ALGOS, SEEDS = ("bc", "td3_bc", "iql"), (1, 2, 3)
QUIET = ("wandb.mode=disabled", "launcher.threads=1")
ENVS = {
    "Hopper": {"id": "Hopper-v5"},
    "Inventory": {"entry_point": "drillbook.envs.tasks.inventory:Inventory"},
}
EXPERT = ("algo=ppo", "env=hopper", "use_recipes=general", "steps=1e6", "seed=101")
EXPERT += ("checkpoint.every=100000", "checkpoint.keep=20")
DAYS_OF_STOCK = (2, 4, 6, 8)
SAMPLED = "eval.deterministic=false"


def buyer(observation, days):
    """The base-stock rule, which aims at four days' demand, for another aim."""
    return base_stock(observation | {"on_hand": observation["on_hand"] + (4 - days) * MEAN_DEMAND})


def logs(expert, buyers, random):
    """For each log its env, its learners, and the arguments of each `drillbook record`."""
    steps = sorted(int(each.stem[5:]) for each in (expert / "checkpoints").glob("step-*.json"))
    stages = zip((*steps[:3], steps[-1]), (150, 80, 30, 20), strict=True)
    learning = [(expert, "--checkpoint", at, "--episodes", count, SAMPLED) for at, count in stages]
    buying = [(each, "--episodes", 100, "--noise", 0.2) for each in buyers.values()]
    halves = [(buyers[4], "--episodes", 300, "--noise", 0.2), (random, "--episodes", 300)]
    return {
        "Hopper, expert": ("Hopper", ["bc"], [(expert, "--episodes", 50)]),
        "Hopper, mixed": ("Hopper", ALGOS, learning),
        "Inventory, mixed": ("Inventory", ALGOS, buying),
        "Inventory, half random": ("Inventory", ALGOS, halves),
    }


def command(*arguments):
    if drillbook([str(each) for each in arguments]):
        raise BenchmarkError(f"drillbook {' '.join(map(str, arguments))} failed.")


def trained(folder, *overrides):
    if not (folder / "run.json").exists():
        command("train", *overrides, *QUIET, f"hydra.run.dir={folder}")
    elif info(folder)["status"] != "finished":
        command("resume", folder)
    return folder


def info(folder):
    return json.loads((folder / "run.json").read_text())


def env_overrides(env):
    return ["env=gym", *(f"env.{key}={value}" for key, value in ENVS[env].items())]


def recorded(path, env, parts):
    if not path.exists():
        spaces, episodes = probe_spaces(EnvConfig(**ENVS[env])), []
        for number, arguments in enumerate(parts):
            if not (part := path.with_stem(f"{path.stem}_{number}")).exists():
                command("record", *arguments, "--seed", number, "--trust", "--out", part)
            episodes += load_demonstrations(part, spaces)
        save_demonstrations(path, episodes)
    return path


def cell(runs):
    scores = [info(each)["last_row"]["eval/return"] for each in runs]
    return f"**{statistics.fmean(scores):,.0f}** ({', '.join(f'{s:,.0f}' for s in scores)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("outputs/offline_benchmark"))
    parser.add_argument("--expert", type=Path, help="a Hopper run, in place of training one")
    parser.add_argument("--only-record", action="store_true")
    args = parser.parse_args()
    folder, inventory = args.folder.resolve(), env_overrides("Inventory")
    expert = args.expert or trained(folder / "expert", *EXPERT)
    rule = ("algo=scripted", "algo.policy={_target_:offline:buyer,days:%d}")
    buyers = {
        days: trained(folder / f"buyer_{days}", rule[0], rule[1] % days, *inventory)
        for days in DAYS_OF_STOCK
    }
    random = trained(folder / "random", "algo=random", *inventory)

    rows = []
    for title, (env, learners, parts) in logs(expert, buyers, random).items():
        name = "_".join(title.lower().replace(",", "").split())
        given = (*env_overrides(env), f"data.path={recorded(folder / f'{name}.npz', env, parts)}")
        if args.only_record:
            continue
        runs = {
            algo: [
                trained(folder / f"{name}_{algo}_{seed}", f"algo={algo}", f"seed={seed}", *given)
                for seed in SEEDS
            ]
            for algo in learners
        }
        data = info(runs["bc"][0])["data"]
        cells = [cell(runs[algo]) if algo in runs else "" for algo in ALGOS]
        rows.append([title, f"{data['steps']:,}", f"{data['mean_return']:,.0f}", *cells])
    if rows:
        header = ["Log", "Steps", "Its mean return", "`bc`", "`td3_bc`", "`iql`"]
        fill("offline.md", "scores", table(header, rows))


if __name__ == "__main__":
    main()
