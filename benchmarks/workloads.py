"""The workloads, and the peers that run them.

To add either, add an entry here and the script `peers/<workload>_<peer>.py`.
"""

from dataclasses import dataclass, field

from measurement import Work


@dataclass(frozen=True)
class Peer:
    name: str
    title: str
    venv: str  # Installed in .venvs/<venv>, from peers/<venv>.txt.
    needs_torch: bool = False


@dataclass(frozen=True)
class Contender:
    """A peer on one workload."""

    peer: Peer
    iterations: int  # Timed ones, after the warm-up.
    environment: dict[str, str] = field(default_factory=dict)  # Its best placement on two cores.
    difference: str = ""  # Where the library cannot do exactly the stated work.


@dataclass(frozen=True)
class Workload:
    name: str  # drillbook runs +experiment=bench_<name>.
    work: Work
    iterations: int  # drillbook's timed ones, after a first one that warms up.
    contenders: list[Contender]


SB3 = Peer("sb3", "Stable-Baselines3", venv="sb3", needs_torch=True)
SB3_CONTRIB = Peer("sb3_contrib", "sb3-contrib", venv="sb3", needs_torch=True)
SBX = Peer("sbx", "SBX", venv="sbx", needs_torch=True)
RLTOOLS = Peer("rltools", "RLtools", venv="rltools")
REJAX = Peer("rejax", "Rejax", venv="rejax")

ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}
# Idle threads must sleep, because the env subprocesses need the same cores.
TWO_THREADS = {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "OMP_WAIT_POLICY": "PASSIVE"}
TWO_BUSY_THREADS = {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2"}
# On networks this small, XLA's thread pool costs more than it gives.
ONE_XLA_THREAD = {"PJRT_NPROC": "1"}
# Otherwise glibc maps, and faults in, every batch of float frames afresh.
REUSE_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**34)}

RLTOOLS_TD3 = (
    "makes one update after each step, where the others make 500 after 500 steps. Its updates and "
    "parameters are read from the header that it compiles."
)

WORKLOADS = [
    Workload(
        "trpo_pong",
        # The updates are the value fit's minibatches; the one policy step comes on top.
        Work(steps_per_iteration=16 * 512, updates_per_iteration=3 * 8, parameters=341_175),
        iterations=2,
        contenders=[
            Contender(
                SB3_CONTRIB,
                iterations=1,
                environment=TWO_THREADS | REUSE_MEMORY,
                difference="does less work: it takes a fifth of the batch for the policy gradient "
                "and the line search too, not only for the Fisher products. Its line search "
                "accepts a KL up to the limit, not up to 1.5 times the limit.",
            ),
        ],
    ),
    Workload(
        "ppo_pong",
        Work(steps_per_iteration=8 * 128, updates_per_iteration=4 * 4, parameters=1_687_719),
        iterations=4,
        contenders=[Contender(SB3, iterations=2, environment=TWO_THREADS | REUSE_MEMORY)],
    ),
    Workload(
        "ppo_cheetah",
        Work(steps_per_iteration=2048, updates_per_iteration=10 * 32, parameters=11_085),
        iterations=20,
        contenders=[
            Contender(SB3, iterations=2, environment=ONE_THREAD),
            Contender(SBX, iterations=2, environment=ONE_XLA_THREAD),
            Contender(
                RLTOOLS,
                iterations=20,
                environment=ONE_THREAD,
                difference="does less work: its tanh is an approximation, and it updates no "
                "normalisation statistics, because its Python interface's switch for that has no "
                "effect. Its minibatches and parameters are read from the header that it compiles.",
            ),
        ],
    ),
    Workload(
        "ppo_cartpole",
        Work(steps_per_iteration=8 * 128, updates_per_iteration=4 * 4, parameters=9_155),
        iterations=200,
        contenders=[
            Contender(SB3, iterations=20, environment=ONE_THREAD),
            Contender(SBX, iterations=20, environment=ONE_XLA_THREAD),
            Contender(
                REJAX,
                iterations=300,
                environment=ONE_XLA_THREAD,
                difference="compiles the whole loop together with gymnax's CartPole, logs "
                "nothing, and clips the value loss.",
            ),
        ],
    ),
    Workload(
        "td3_small",
        # An update is a minibatch of both critics. Every second one also trains the actor.
        Work(steps_per_iteration=500, updates_per_iteration=500, parameters=13_571),
        iterations=40,
        contenders=[
            Contender(SB3, iterations=2, environment=ONE_THREAD),
            Contender(SBX, iterations=10, environment=ONE_XLA_THREAD),
            Contender(RLTOOLS, iterations=40, environment=ONE_THREAD, difference=RLTOOLS_TD3),
        ],
    ),
    Workload(
        "td3_pendulum",
        Work(steps_per_iteration=500, updates_per_iteration=500, parameters=201_731),
        iterations=3,
        contenders=[
            Contender(SB3, iterations=1, environment=TWO_BUSY_THREADS | REUSE_MEMORY),
            Contender(SBX, iterations=2),
            Contender(RLTOOLS, iterations=2, environment=TWO_BUSY_THREADS, difference=RLTOOLS_TD3),
        ],
    ),
]
