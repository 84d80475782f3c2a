"""Envs, wrappers, learners and callbacks to which something happens in the course of a run."""

import os
import signal
import sys
import time
from pathlib import Path

import gymnasium
from toys import Wander

import drillbook


class Dying(Wander):
    """Ends its process at its 40th step."""

    def __init__(self, how):
        self.how, self.steps = how, 0

    def step(self, action):
        self.steps += 1
        if self.steps == 40:
            os._exit(0) if self.how == "exit" else os.kill(os.getpid(), signal.Signals[self.how])
        return super().step(action)


class Leaking(Wander):
    """Opens files until there are none left."""

    def step(self, action):
        for _ in range(4):
            os.open(os.devnull, os.O_RDONLY)
        return super().step(action)


class Talking(Wander):
    """Waits in its first step for as long as the file `hold` exists, and prints in each."""

    def step(self, action):
        while Path("hold").exists():
            Path("holding").touch()
            time.sleep(0.02)
        print("a step", flush=True)
        print("a step", file=sys.stderr)
        return super().step(action)


class Examined(Wander):
    """As the evaluation's env, it raises or signals for as long as the file `trouble` exists."""

    def __init__(self, trouble=None):
        self.trouble = trouble

    def step(self, action):
        if self.trouble and Path("trouble").exists():
            if self.trouble == "raise":
                raise ZeroDivisionError("the examiner broke")
            os.kill(os.getpid(), signal.SIGTERM)
        return super().step(action)


class Picky(Wander):
    """Only the first of its kind can be made with `fussy`, so a trial of one env passes."""

    made = 0

    def __init__(self, fussy=False):
        Picky.made += fussy
        if fussy and Picky.made > 1:
            raise drillbook.ConfigError("only one will do.", "env.kwargs.fussy")


class Paying(Wander):
    def __init__(self, wage=1.0):
        self.wage = wage

    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, self.wage, *rest


class Telling(Wander):
    """Careless with its token: it prints it, keeps it as state, and may raise with it."""

    def __init__(self, token, breaks=False):
        self.token, self.breaks, self.session = token, breaks, None

    def reset(self, *, seed=None, options=None):
        self.session = f"{self.token}/{seed}"
        self.pin = (options or {}).get("pin", 0)
        return super().reset(seed=seed)

    def step(self, action):
        assert self.session.startswith(os.environ["TOKEN"])
        if self.breaks:
            print(f"connecting with {self.token}")
            raise TypeError(f"no such client: {self.token!r}")
        observation, reward, *rest = super().step(action)
        return observation, reward + self.pin % 7, *rest

    def state_dict(self):
        return {"session": self.session}

    def load_state_dict(self, state):
        self.session = state["session"]


class Port(Wander):
    """A simulator of which ports 0 and 1 exist, each for one client."""

    def __init__(self, port):
        assert port in (0, 1), "nothing listens there"
        self.connection = Path(f"{port}.busy")
        self.connection.touch(exist_ok=False)

    def close(self):
        self.connection.unlink()


class Warming(gymnasium.ObservationWrapper):
    """Shifts observations by more with every step of the run."""

    def __init__(self, env):
        super().__init__(env)
        self.steps = 0

    def observation(self, observation):
        self.steps += 1
        return observation + self.steps / 1000


class At(drillbook.Callback):
    """Does something at a step, once: it removes the file `armed`."""

    def __init__(self, steps, does):
        self.steps, self.does = steps, does

    def on_iteration(self, run):
        if run.steps == self.steps and Path("armed").exists():
            Path("armed").unlink()
            if self.does == "exit":
                sys.exit(0)
            if self.does == "raise":
                raise ZeroDivisionError
            os.kill(os.getpid(), signal.Signals[self.does])


def mishap(name, **kwargs):
    """The overrides that choose one of these envs."""
    arguments = [f"env.kwargs.{key}={value}" for key, value in kwargs.items()]
    return ["env=gym", f"env.entry_point=mishaps:{name}", *arguments]


def at(steps, does):
    Path("armed").touch()
    return f"callbacks=[{{_target_: mishaps.At, steps: {steps}, does: {does}}}]"
