"""Every ordinary space trains, and what has no meaning is refused with advice that works."""

import copy
import itertools
import sys
import textwrap

import gymnasium
import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Sequence, Tuple
from running import weights
from space_runs import batch_of, policy_of, train
from space_toys import DONE, SEEN, VECTOR, Dials, Random
from torch.testing import assert_close

import drillbook
from drillbook.algos.dqn.branches import Branches
from drillbook.algos.networks.action_range import Range
from drillbook.algos.networks.config import NetworkConfig
from drillbook.algos.networks.inputs import make_input, update_normalizers
from drillbook.algos.spaces import has_images
from drillbook.common.imports import import_path
from drillbook.contracts import Alone, ConfigError, RunError
from drillbook.envs.config import EnvConfig
from drillbook.envs.factory import make_env
from drillbook.envs.wrappers.sequences import PadSequences
from drillbook.runner.cli import main

TIC_TAC_TOE = "pettingzoo.classic.tictactoe.tictactoe:env"


def features(space, values, **network):
    layers, batch = make_input(space, NetworkConfig(**network), clip=5), batch_of(space, values)
    update_normalizers(layers, batch, Alone())
    return layers(batch)


@pytest.mark.parametrize(
    ("algo", "seen", "done"),
    [("ppo", "nested", "mixed"), ("sac", "camera", "boxes"), ("dqn", "depth", "choices")],
)
def test_composite_spaces_train_resume_exactly_and_load(algo, seen, done):
    whole = train("whole", algo, "Random", "steps=192", seen=seen, done=done)
    parts = train("parts", algo, "Random", seen=seen, done=done)
    drillbook.resume(parts, ["steps=192"])
    assert weights(parts).equal(weights(whole))
    policy, env = drillbook.load_policy(parts), Random(seen, done)
    assert (policy.observation_space, policy.action_space) == (SEEN[seen], DONE[done])
    env.step(policy.act(env.reset(seed=0)[0]))


def test_whole_numbers_get_equal_shares_of_the_range():
    to_env = Range(Box(-1, 2, (1,), np.int8))
    actions = np.array([[-3], [-1], [-0.51], [-0.49], [-0.01], [0.01], [0.49], [0.51], [1]])
    assert to_env(actions).ravel().tolist() == [-1, -1, -1, 0, 0, 1, 1, 2, 2]
    assert to_env(torch.tensor(actions)).tolist() == to_env(actions).tolist()
    assert to_env.undone(np.array([[-1], [2]])).ravel().tolist() == [-0.75, 0.75]


def test_an_on_policy_actor_has_a_logit_for_each_of_few_whole_numbers():
    sizes = [policy_of("ppo", VECTOR, Box(0, n, (2,), int)).head.size for n in (10, 11)]
    assert sizes == [22, 2]


def test_flags_and_one_hots_are_not_standardised():
    space = Tuple(
        [Box(0, 9, (1,)), Discrete(2), MultiDiscrete([2, 2], start=[5, 0]), MultiBinary(1)]
    )
    values = [([1], 0, [5, 1], [0]), ([5], 1, [6, 1], [1])]
    expected = torch.tensor([[-1.0, 1, 0, 1, 0, 0, 1, 0], [1, 0, 1, 0, 1, 0, 1, 1]])
    assert_close(features(space, values), expected, atol=0.02, rtol=0)
    as_numbers = features(space, values, reading="as_numbers")
    assert as_numbers.shape == (2, 6)
    assert as_numbers[0, -1] < -0.9
    grid = np.eye(4, dtype=bool)[None]
    assert features(Box(0, 1, (4, 4), bool), grid).tolist() == grid.reshape(1, -1).tolist()


def test_each_channel_of_an_image_is_free_of_its_units():
    images, units = np.random.default_rng(0).random((6, 36, 36, 2)), np.array([1e-4, 1e3])
    space = Box(0, np.inf, (36, 36, 2))
    plain = features(space, images)
    assert plain.shape == (6, 2, 36, 36)
    assert plain.std(correction=0).item() == pytest.approx(0.25, rel=1e-3)
    assert_close(features(space, (images + 5) * units), plain, atol=1e-4, rtol=0)


def test_without_statistics_an_image_is_scaled_by_its_bounds():
    layers = make_input(Box(500, 4500, (36, 36), np.uint16), NetworkConfig(), clip=None)
    depths = torch.from_numpy(np.full((1, 36, 36), 1500, np.uint16))
    assert_close(layers(depths), torch.full((1, 1, 36, 36), 0.25))


@pytest.mark.parametrize(
    ("space", "is_image"),
    [
        (Box(0, np.inf, (48, 64)), True),
        (Box(0, 1, (40, 40), bool), True),
        (Box(0, 255, (4, 3, 40, 40), np.uint8), True),
        (Box(-np.inf, np.inf, (60, 40)), False),
        (Box(0, 1, (10, 10, 4), bool), False),
        (Dict(_depth=Box(0, 1, (40, 40)), speed=VECTOR), False),
    ],
)
def test_has_images_tells_whether_there_is_a_cnn(space, is_image):
    policy = policy_of("ppo", space, Discrete(2))
    has_cnn = any(isinstance(each, torch.nn.Conv2d) for each in policy.modules())
    assert has_images(space) == has_cnn == is_image
    assert policy.act(space.sample()) in (0, 1)


def test_few_choices_are_valued_by_combination_and_many_by_branch():
    few = Branches(MultiDiscrete([2, 3], start=[0, 10]))
    assert few.to_env(np.arange(6)).tolist() == [
        *map(list, itertools.product((0, 1), (10, 11, 12)))
    ]
    mask = torch.tensor([[0, 1, 1, 0, 1]], dtype=torch.bool)
    assert few.allowed(mask).int().tolist() == [[0, 0, 0, 1, 0, 1]]
    many, values = Branches(MultiDiscrete([20, 20])), torch.arange(40.0)[None]
    assert many.best(values).tolist() == [[19, 19]]
    assert many.values_of(values, torch.tensor([[2, 4]])).tolist() == [(2 + 24) / 2]


def test_exploration_is_uniform_among_the_allowed_actions():
    allowed = np.tile([False, True, False, True, True], (4, 1))
    fractions = np.array([[0], [0.34], [0.67], [1]])
    assert Branches(Discrete(5)).pick(allowed, fractions).tolist() == [1, 3, 4, 4]


def test_a_barred_action_has_no_part_in_the_greedy_choice():
    masks = Tuple([MultiBinary(2), MultiBinary(2)])
    space = Dict(time=Discrete(2), action_mask=masks)
    policy = policy_of("dqn", space, Tuple([Discrete(2)] * 2))
    seen = batch_of(space, [{"time": 0, "action_mask": ([1, 0], [1, 1])}])
    assert policy.greedy(torch.tensor([[-2e9, -1.5e9, 7, 9]]), seen).tolist() == [1]


@pytest.mark.parametrize("dials", [0, 2, 5])
def test_dqn_learns_the_best_allowed_action_and_takes_no_other(dials):
    quick = ["steps=1536", "algo.lr=0.01", "algo.gamma=0", "algo.batch_size=64"]
    folder = train("run", "dqn", "Dials", *quick, "algo.epsilon=0.7", dials=dials)
    policy, env, best = drillbook.load_policy(folder), Dials(dials), []
    for seed in range(20):
        action = policy.act(env.reset(seed=seed)[0])
        best.append(np.mean(action == (env.mask * np.arange(4)).max(1)))
    assert np.mean(best) >= 0.9


def test_an_export_has_the_parts_of_tuples_as_inputs_and_outputs():
    folder = train("run", "dqn", "Random", seen="nested", done="choices")
    assert main(["export", str(folder), "--out", "policy.onnx"]) == 0
    session = onnxruntime.InferenceSession("policy.onnx")
    inputs = [each.name for each in session.get_inputs()]
    assert inputs == ["observation.0", "observation.1.a", "observation.1.b.0"]
    assert {each.name for each in session.get_outputs()} == {
        "action.0",
        "action.1.on",
        "action.1.n",
    }


def test_replay_takes_the_memory_of_the_steps_that_are_run():
    huge = ["algo.replay.size=1e7", "algo.network.encoder=cnn_tiny", "algo.warmup_steps=128"]
    train("short", "sac", "Random", *huge, seen="film", done="vector")  # It could hold 276 GB.
    with pytest.raises(ConfigError, match=r"algo.replay.size: the buffer would take 27\d.\d GB"):
        train("long", "sac", "Random", *huge, "steps=1e7", seen="film", done="vector")


def test_an_old_gym_env_may_have_composite_spaces():
    policy = drillbook.load_policy(train("run", "dqn", "Old"))
    assert policy.observation_space == Tuple([Discrete(4), Dict(speed=VECTOR, on=MultiBinary(2))])
    assert policy.action_space == Tuple([MultiDiscrete([2, 3]), Discrete(2)])


@pytest.mark.parametrize(
    ("seen", "advice", "wrappers"),
    [
        ("sequence", "PadSequences", "{_target_:PadSequences,length:99}"),
        ("sequence", "PadSequences", "FlattenObservation,{_target_:PadSequences,length:99}"),
        ("text", "FlattenObservation", "FlattenObservation"),
        ("text", r"DropKeys, keys: \[name\]", "{_target_:DropKeys,keys:[name]}"),
    ],
)
def test_advice_on_observations_works(seen, advice, wrappers):
    with pytest.raises(ConfigError, match=advice):
        train("run", "ppo", "Random", seen=seen)
    train("run", "ppo", "Random", f"env.wrappers=[{wrappers}]", "steps=64", seen=seen)


@pytest.mark.parametrize(
    ("algo", "done", "instead"),
    [
        ("sac", "mixed", "ppo"),
        ("td3", "many", "dqn"),
        ("dqn", "mixed", "ppo"),
        ("dqn", "boxes", "sac"),
    ],
)
def test_the_advised_algorithm_takes_the_actions(algo, done, instead):
    with pytest.raises(ConfigError, match=f"Use .*{instead}"):
        policy_of(algo, VECTOR, DONE[done])
    assert DONE[done].contains(policy_of(instead, VECTOR, DONE[done]).act(VECTOR.sample()))


def test_sequences_are_padded_and_never_cut():
    env = Random()
    env.observation_space = Dict(queue=Sequence(Discrete(3)))
    padding = PadSequences(env, length=3)
    queue = padding.observation({"queue": (2, 0)})["queue"]
    assert queue["items"].tolist() == [[0, 0, 1], [1, 0, 0], [0, 0, 0]]
    assert queue["present"].tolist() == [1, 1, 0]
    assert not padding.observation({"queue": ()})["queue"]["present"].any()
    with pytest.raises(RunError, match="4 items, and length is 3"):
        padding.observation({"queue": (1,) * 4})


def test_a_turn_based_game_is_played_from_one_seat():
    with pytest.raises(ConfigError, match=f"env=gym env.entry_point={TIC_TAC_TOE} env.seat=any"):
        make_env(EnvConfig(library="pettingzoo", id="classic/tictactoe-v3"))
    train("run", "dqn", TIC_TAC_TOE, "env.seat=any")
    env, ends = make_env(EnvConfig(entry_point=TIC_TAC_TOE, seat="player_2")), set()
    for seed in range(20):
        seen, ended = env.reset(seed=seed)[0], False
        assert seen["observation"].sum((0, 1)).tolist() == [0, 1]
        while not ended:
            seen, reward, ended, _, _ = env.step(seen["action_mask"].argmax())
        ends.add(reward)
    assert {-1, 1} <= ends


def test_an_env_may_register_through_an_entry_point(tmp_path):
    (info := tmp_path / "toys-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: toys\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[gymnasium.envs]\nToys = toy_plugin:register\n")
    source = """
        import gymnasium
        def register():
            gymnasium.register("Dials-v0", "space_toys:Dials")
    """
    (tmp_path / "toy_plugin.py").write_text(textwrap.dedent(source))
    sys.path.insert(0, str(tmp_path))
    known = copy.copy(gymnasium.registry)
    assert isinstance(make_env(EnvConfig(id="Toys/Dials-v0")).unwrapped, Dials)
    assert gymnasium.registry.keys() - known.keys() == {"Toys/Dials-v0"}
    del gymnasium.registry["Toys/Dials-v0"]


def test_a_missing_dependency_is_not_blamed_on_the_path(tmp_path):
    (tmp_path / "needy.py").write_text("import absent_physics")
    sys.path.insert(0, str(tmp_path))
    with pytest.raises(
        ConfigError, match=r"needs the module absent_physics.*Install its package.$"
    ):
        import_path("needy:Env", "env.id")
    with pytest.raises(ConfigError, match="Write it as module:name"):
        import_path("absent_physics.envs:Env", "env.id")
