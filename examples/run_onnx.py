"""Drives an env with an exported policy, with onnxruntime and nothing else. From this folder:

drillbook train hydra.run.dir=run && drillbook export run
python run_onnx.py run/policy.onnx CartPole-v1
"""

import argparse
import json
import pkgutil
from functools import reduce
from operator import getitem

import gymnasium
import numpy as np
import onnxruntime


class Controller:
    """What runs on the machine. All that it knows is in the file."""

    def __init__(self, path):
        self.session = onnxruntime.InferenceSession(path)
        self.about = self.session.get_modelmeta().custom_metadata_map
        self.inputs, self.outputs = (json.loads(self.about[key]) for key in ("inputs", "outputs"))
        self.reset()

    def reset(self):
        self.states = {
            each["next"]: np.zeros((1, *each["shape"]), each["dtype"])
            for each in self.inputs
            if each["kind"] == "state"
        }

    def act(self, observation, info=None):
        sources = {"observation": observation, "info": info}
        given = {
            each["name"]: self.states[each["next"]]
            if each["kind"] == "state"
            else np.array([reduce(getitem, each["path"], sources[each["kind"]])], each["dtype"])
            for each in self.inputs
        }
        names = [each["name"] for each in self.outputs]
        results = dict(zip(names, self.session.run(names, given), strict=True))
        self.states = {name: results[name] for name in self.states}
        actions = (each for each in self.outputs if each["kind"] == "action")
        return nested([(each["path"], results[each["name"]][0]) for each in actions])


def nested(parts):
    """An action from its parts by their paths, in which a number is a place in a tuple."""
    if not parts[0][0]:
        return parts[0][1]
    keys = dict.fromkeys(path[0] for path, _ in parts)
    whole = {key: nested([(at[1:], part) for at, part in parts if at[0] == key]) for key in keys}
    return tuple(whole.values()) if 0 in whole else whole


def play(controller, env, seed):
    observation, info = env.reset(seed=seed)
    controller.reset()
    score, ended = 0.0, False
    while not ended:
        observation, reward, terminated, truncated, info = env.step(
            controller.act(observation, info)
        )
        score, ended = score + reward, terminated or truncated
    return score


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("model")
    parser.add_argument("env", help="a Gymnasium id, or module:Class")
    parser.add_argument("--kwargs", type=json.loads, default={}, help="the env's, as JSON")
    parser.add_argument("--seed", type=int, default=0, help="the first episode's, as eval.seed")
    parser.add_argument("--episodes", type=int, default=10)
    args = parser.parse_args()

    controller = Controller(args.model)
    if args.env.partition(":")[2].isidentifier():
        env = pkgutil.resolve_name(args.env)(**args.kwargs)
    else:
        env = gymnasium.make(args.env, **args.kwargs)
    scores = [play(controller, env, args.seed + number) for number in range(args.episodes)]
    print(f"Run {controller.about['run']}, step {controller.about['step']}")
    print(f"Mean return {np.mean(scores):.6g}")
