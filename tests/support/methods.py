"""Components and learners, written as users write them."""

import copy
import dataclasses
import hashlib
import random
import threading
from collections import Counter, defaultdict, deque
from pathlib import Path

import numpy as np
import torch
from torch import nn

import drillbook
from drillbook.algos import PPO


class Average:
    def __init__(self):
        self.mean, self.count = np.zeros(()), 0

    def add(self, value):
        self.count += 1
        self.mean = self.mean + (value - self.mean) / self.count


def squared_output(network, batch, settings):
    return {"loss": network(batch["observations"]).square().mean()}


class Hoarder(drillbook.Component):
    """Its bonus depends on state of every kind, some of which it makes late."""

    per_env = ("steps", "recent")

    def setup(self, learner, envs):
        self.learner, self.size = learner, learner.sample_spaces.observation.shape[0]
        self.networks = {"early": [nn.Sequential(nn.Linear(self.size, 1), nn.BatchNorm1d(1))]}
        self.optimizer = torch.optim.Adam(self.networks["early"][0].parameters(), lr=0.1)
        self.scheduler = torch.optim.lr_scheduler.ExponentialLR(self.optimizer, 0.9)
        self.late_optimizer = self.late = self.teacher = self.updater = None
        self.calls, self.average, self.history = 0, Average(), deque(maxlen=2)
        self.visits, self.sums = Counter(), defaultdict(float)
        self.generators = np.random.default_rng(0), random.Random(0), torch.Generator()
        self.steps = np.zeros(len(envs.indices), int)
        self.recent = {index: set() for index in envs.indices}

    def rewards(self, transitions):
        seen = transitions["observations"]
        bonus = self.networks["early"][0](seen)[:, 0] + float(self.average.mean) + self.calls
        bonus += len(self.visits) + sum(self.sums.values()) + sum(map(torch.mean, self.history))
        bonus += self.generators[0].random() + self.generators[1].random() + torch.rand(())
        bonus += torch.rand((), generator=self.generators[2])
        bonus += int(self.steps.sum()) / 100 + sum(map(len, self.recent.values()))
        if self.late is not None:
            bonus += self.late(seen)[:, 0] + self.fitted(seen)[:, 0] + self.teacher.value(seen)
        return transitions["rewards"] + bonus.sin()

    def update(self, transitions, progress):
        seen = transitions["observations"]
        if not self.calls:
            self.late = nn.Sequential(nn.Linear(self.size, 3), nn.ReLU(), nn.Linear(3, 1))
            self.late_optimizer = torch.optim.Adam(self.late.parameters(), lr=0.1)
            self.fitted = nn.Linear(self.size, 1)
            self.updater = self.learner.updater_for(self.fitted, squared_output)
        self.calls += 1
        self.teacher = copy.deepcopy(self.learner.policy)
        loss = (self.networks["early"][0](seen) - self.late(seen)).square().mean()
        loss.backward()
        for optimizer in (self.optimizer, self.late_optimizer):
            optimizer.step()
            optimizer.zero_grad()
        self.scheduler.step()
        self.updater.fit({"observations": seen}, lr=0.1)
        self.average.add(loss.item())
        self.history.append(seen.mean(0))
        self.visits[seen[0].numpy().tobytes()] += 1
        self.sums[1, 2] += np.float32(seen.mean())
        np.add.at(self.steps, transitions["envs"].numpy(), 1)
        for recent in self.recent.values():
            recent.add(self.calls)
        return {"own_loss": loss.detach()}

    def choose_start(self, index, start):
        return dataclasses.replace(start, seed=start.seed + self.calls)


class WitnessedHoarder(Hoarder):
    """Each rank writes down what it holds as an iteration begins."""

    def rewards(self, transitions):
        modules = [self.networks["early"][0], self]
        data = [each.numpy().tobytes() for m in modules for each in m.state_dict().values()]
        data.append(repr((self.average.mean, self.visits, self.history)).encode())
        with Path(f"state-of-rank-{self.learner.context.comm.rank}").open("a") as file:
            print(hashlib.sha256(b"".join(data)).hexdigest(), file=file)
        return super().rewards(transitions)


class Locking(drillbook.Component):
    def setup(self, learner, envs):
        self.locks = [threading.Lock()]


class LockingTransiently(Locking):
    transient = ("locks",)


class LateHead(drillbook.Component):
    def update(self, transitions, progress):
        self.head = nn.Linear(1, 1)

    def loss(self, outputs, batch, settings):
        return {"loss": outputs["values"] * 0}


class Scaled(drillbook.Component):
    def __init__(self, factor: float = 2):
        self.factor = factor

    def rewards(self, transitions):
        return transitions["rewards"] * self.factor

    def choose_start(self, index, start):
        return dataclasses.replace(start, seed=int(start.seed * self.factor))


class Copied(drillbook.Component):
    def augment(self, batch):
        return {"observations": batch["observations"].clone()}


class PullValues(drillbook.Component):
    joins = "critic"

    def settings(self, progress):
        return {"target": 100 * (1 - progress)}

    def loss(self, outputs, batch, settings):
        return {"loss": (outputs["values"] - settings["target"]).abs(), "aim": settings["target"]}


class Column(drillbook.Component):
    def loss(self, outputs, batch, settings):
        return {"loss": outputs["values"][:, None]}


class Penalized(PPO):
    def loss(self, outputs, batch, settings):
        terms = super().loss(outputs, batch, settings)
        kl = self.policy.head.kl(batch["old_distribution"], outputs["distribution"])
        return terms | {"loss": terms["loss"] + 50 * kl, "penalty": kl}


class ForgottenHead(Penalized):
    def __init__(self, config, context):
        super().__init__(config, context)
        self.head = nn.Linear(1, 1)


class SavesItself(PPO):
    def __init__(self, config, context):
        super().__init__(config, context)
        self.lock, self.counter = threading.Lock(), iter(range(99))
        self.count = 0

    def iterate(self, collector, progress):
        return super().iterate(collector, progress) | {"count": next(self.counter)}

    def state_dict(self):
        return super().state_dict() | {"next": self.iteration}

    def load_state_dict(self, state):
        super().load_state_dict(state)
        self.counter = iter(range(state["next"], 99))
