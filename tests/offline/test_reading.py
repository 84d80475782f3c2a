import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiDiscrete

from drillbook.contracts import ConfigError, Spaces
from drillbook.runner.config.data_schema import DataConfig
from drillbook.runner.datasets import table_files
from drillbook.runner.datasets.reading import read_data

# Episode a is cut off and has a closing row, b terminates, and c just stops.
TABLE = """\
episode,step,level,heat,valve,reward,terminated,note
a,0,1.5,10,0.25,1,0,x
a,1,2.5,11,0.5,2,0,"y, z"
a,2,3.5,12,,,,
b,7,4.5,13,-1,3,0,
b,8,5.5,14,1,4,1,
c,0,6.5,15,0.75,5,0,
c,1,7.5,16,0.125,6,0,
"""
COLUMNS = {"observations": ["level", "heat"], "actions": ["valve"]}
ARRAYS = {
    "observations": [[1.5 + i, 10 + i] for i in (0, 1, 2, 3, 4, 4, 5, 6)],
    "actions": [[0.25], [0.5], [-1], [1], [0.75]],
    "rewards": [1, 2, 3, 4, 5],
    "lengths": [2, 2, 1],
    "terminated": [False, True, False],
}


def read(path, spaces=None, **keys):
    return read_data(DataConfig(path=str(path), **keys), spaces, needs_rewards=True)[0]


def read_text(text, encoding="utf-8", spaces=None, **keys):
    Path("log.csv").write_bytes(text.encode(encoding))
    return read("log.csv", spaces, **COLUMNS | keys)


def arrays_of(data):
    return {name: getattr(data, name).tolist() for name in ARRAYS}


@pytest.mark.parametrize("rows_at_once", [1, 2, 3, 100])
def test_a_tables_rows_become_episodes_wherever_its_chunks_end(rows_at_once, monkeypatch):
    monkeypatch.setattr(table_files, "_CHUNK_CELLS", 8 * rows_at_once)
    assert arrays_of(read_text(TABLE)) == ARRAYS


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("\ufeff" + TABLE.replace("\n", "\r\n"), {}),
        ("Valve log, week 3\n\n" + TABLE + "\n,,,,,,,\n", {}),
        ("sep=;\n" + TABLE.replace(",", ";"), {}),
        (TABLE.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (TABLE.replace(",", "\t"), {}),
        (TABLE.replace(",", ", ").replace("level", "Level "), {}),
        (TABLE.replace("\n", ",\n").replace("-1", "−1"), {}),
        (re.sub(r",0,(x|\"|\n)", r",FALSE,\1", TABLE).replace(",1,\n", ",Yes,\n"), {}),
        ("# " + TABLE.replace("terminated", "done"), {"terminated": "done"}),
        (TABLE.replace("level", "s_1").replace("heat", "s_0"), {"observations": ["s_*"]}),
    ],
)
def test_tables_as_people_save_them_read_alike(text, keys):
    assert arrays_of(read_text(text, **keys)) == ARRAYS


def test_another_encoding_is_named():
    with pytest.raises(ConfigError, match=r"is not in utf-8\. Set data\.encoding"):
        read_text(TABLE, "utf-16")
    Path("log.csv").write_bytes(TABLE.encode("utf-16"))
    assert arrays_of(read("log.csv", **COLUMNS, encoding="utf-16")) == ARRAYS


def test_parquet_reads_alike_and_may_hold_lists():
    read_text(TABLE)
    frame = pd.read_csv("log.csv")
    frame.set_index("episode").to_parquet("log.parquet")
    assert arrays_of(read("log.parquet", **COLUMNS)) == ARRAYS
    frame.assign(observation=frame[["level", "heat"]].to_numpy().tolist()).to_parquet("l.parquet")
    assert arrays_of(read("l.parquet", actions=["valve"])) == ARRAYS


def test_flags_alone_part_episodes_and_next_observations_close_them():
    text = "s,a,reward,s2,truncated\n1,0,5,2,0\n2,1,6,3,1\n8,1,7,9,0\n"
    keys = {"observations": ["s"], "actions": ["a"], "next_observations": ["s2"]}
    data = read_text(text, **keys)
    assert (data.observations.ravel().tolist(), data.lengths.tolist()) == ([1, 2, 3, 8, 9], [2, 1])
    with pytest.raises(ConfigError, match="line 3: the row before led to another observation"):
        read_text(text.replace("2,1,6", "4,1,6"), **keys)


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("valve", "value", "has no column valve, which data.actions names. Did you mean value?"),
        ("reward", "pay", "has no column reward"),
        ("note", "heat", "has 2 columns called heat"),
        ("5.5", "", "line 6, in episode b: level is empty, NaN or infinite"),
        ("5.5", "1e99", "line 6, in episode b: level is empty, NaN or infinite"),
        ("1,4,1", "NaN,4,1", "line 6, in episode b: valve is empty"),
        ("-1,3", ",", "line 5, in episode b: valve is empty"),
        ("5.5", "5.5 m", "line 6, in episode b: level is '5.5 m', which is no number"),
        ("5.5", '"5,5"', "data.decimal"),
        ("c,0,6.5", "c,0,6,5,1", "has more cells in line 7"),
        ("b,8", "b,6", "line 6, in episode b: step goes from 7 to 6, so rows are out of order"),
        ("b,8", "b,9", "step goes from 7 to 9"),
        ("\nc,", "\na,", "line 7, in episode a: the episode goes on after others"),
        ("c,1", "C,1", "line 7, in episode c: it is the episode's only row"),
        ("b,8", ",8", "line 6: episode is empty"),
        ("-1,3,0", "-1,3,1", "line 5, in episode b: the episode is marked as ended"),
        ("-1,3,0", "-1,3,2", "terminated is neither true nor false"),
        (TABLE, "", "has no column level"),
        (TABLE.partition("\n")[2], "", "has no steps"),
    ],
)
def test_a_fault_in_a_table_is_named_with_its_file_and_place(right, wrong, cause):
    with pytest.raises(ConfigError, match=rf"data\.path: log\.csv .*{re.escape(cause)}"):
        read_text(TABLE.replace(right, wrong))


@pytest.mark.parametrize(("key", "name"), [("terminated", "Done"), ("episode", "episode_id")])
def test_a_column_that_ends_episodes_is_not_passed_over_in_silence(key, name):
    text = TABLE.replace(key, name)
    with pytest.raises(ConfigError, match=f"has a column {name}, and no key names it"):
        read_text(text)
    assert arrays_of(read_text(text, **{key: name})) == ARRAYS
    assert (
        read_text(f"level,heat,valve,reward,{name}\n1,2,3,4,1\n5,6,7,8,2\n", **{key: ""}).steps == 1
    )


def test_large_float64_actions_lie_within_their_own_bounds():
    actions = np.random.default_rng(0).uniform(1000, 9000, (1, 10, 8))
    np.savez(
        "log.npz", observations=np.zeros((1, 11, 1)), actions=actions, rewards=np.ones((1, 10))
    )
    data = read("log.npz")
    assert all(each in data.spaces.action for each in data.actions)


def test_times_must_rise():
    text = "at,level,heat,valve,reward\n2024-01-31 08:00,1,1,0,0\n2024-01-31 09:00,1,1,1,0\n"
    assert read_text(text, time="at").steps == 1
    with pytest.raises(ConfigError, match="line 3: at does not rise"):
        read_text(text.replace("09:", "07:"), time="at")
    with pytest.raises(ConfigError, match="Write times as"):
        read_text(text.replace("2024-01-31", "01/02/2024"), time="at")


def test_columns_fill_the_parts_of_an_envs_spaces():
    spaces = Spaces(Dict([("x", Box(0, 9, (1,))), ("n", Discrete(20))]), Box(-1, 1, (1,)))
    assert read_text(TABLE, spaces=spaces).observations["n"][:3].tolist() == [10, 11, 12]
    with pytest.raises(ConfigError, match=r"leave Box\(0.*first in episode b at step 0"):
        read_text(TABLE, spaces=Spaces(spaces.observation, Box(0, 1, (1,))))


@pytest.mark.parametrize(
    ("actions", "keys", "space"),
    [
        ([0.5, 1, 2, 2, 2], {}, Box(0.5, 2, (1,))),
        ([0.5, 1, 2, 2, 2], {"action_low": 0, "action_high": [5]}, Box(0, 5, (1,))),
        ([1, 3, 2, 2, 2], {}, Discrete(3, start=1)),
        ([1, 3, 2, 2, 2], {"discrete": False}, Box(1, 3, (1,))),
        ([0, 300, 2, 2, 2], {}, Box(0, 300, (1,), np.int64)),
        ([0, 30, 2, 2, 2], {"discrete": True}, Discrete(31)),
        ([[0, 1], [1, 3], *[[0, 1]] * 3], {}, MultiDiscrete([2, 3], start=[0, 1])),
    ],
)
def test_without_an_env_the_actions_decide_their_space(actions, keys, space):
    np.savez("log.npz", **ARRAYS | {"actions": actions})
    assert read("log.npz", **keys).spaces.action == space


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"rewards": [1, 2, 3, np.nan, 5]}, "NaN or an infinity in rewards, first in episode 1 at"),
        ({"actions": [0, 0, 0]}, "3 rows of actions, where 5 are needed.*run out in episode 1"),
        ({"lengths": [2, 0, 3]}, "episode 1 has 0"),
        ({"rewards": None}, "holds no rewards"),
        ({"observations": None}, "holds no observations"),
        ({"spaces": "[]"}, "did not write"),
    ],
)
def test_a_fault_in_an_npz_file_is_named_with_its_episode(changes, cause):
    np.savez("log.npz", **{k: v for k, v in (ARRAYS | changes).items() if v is not None})
    with pytest.raises(ConfigError, match=rf"log\.npz .*{cause}"):
        read("log.npz")


def test_what_cannot_fit_is_refused_before_it_is_read():
    with zipfile.ZipFile("log.npz", "w") as archive:
        archive.writestr("observations.npy", b"")
        archive.getinfo("observations.npy").file_size = 10**14
    with Path("log.csv").open("w") as file:
        file.write(TABLE * 30_000)
        file.truncate(10**12)  # A sparse file, which takes no room on the disk.
    for name in ("log.npz", "log.csv"):
        with pytest.raises(ConfigError, match=r"would take [\d,.]+ GB, and this machine has"):
            read(name, **COLUMNS)


@pytest.fixture
def minari_set(monkeypatch):
    from minari import __version__
    from minari.data_collector.episode_buffer import EpisodeBuffer
    from minari.dataset.minari_storage import MinariStorage

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path.cwd() / "sets"))
    (folder := Path.cwd() / "sets/plant/valve-v0").mkdir(parents=True)
    storage = MinariStorage.new(folder / "data", Box(0, 20, (2,), float), Box(-2, 2, (1,)))
    seen, done = np.array(ARRAYS["observations"]), np.float32(ARRAYS["actions"])
    for number, (first, end) in enumerate([(0, 2), (2, 4), (4, 5)]):
        flags = [False] * (end - first - 1)
        episode = EpisodeBuffer(
            observations=seen[first + number : end + number + 1],
            actions=done[first:end],
            rewards=ARRAYS["rewards"][first:end],
            terminations=[*flags, number == 1],
            truncations=[*flags, number != 1],
        )
        storage.update_episodes([episode])
    storage.update_metadata({"dataset_id": "plant/valve-v0", "minari_version": __version__})
    return folder


def test_a_minari_set_is_found_by_its_folder_or_its_id(minari_set):
    for path in (minari_set, minari_set / "data", "plant/valve-v0"):
        data = read(path)
        assert (arrays_of(data), data.spaces.action) == (ARRAYS, Box(-2, 2, (1,)))
    with pytest.raises(ConfigError, match="is no Minari data set on this machine"):
        read("plant/pump-v0")


def test_code_that_a_minari_set_names_is_never_imported(minari_set, monkeypatch):
    from gymnasium.envs.registration import EnvSpec

    monkeypatch.syspath_prepend(Path.cwd())
    Path("planted.py").write_text("open('imported', 'w').close()")
    file = minari_set / "data/metadata.json"
    metadata = json.loads(file.read_text()) | {"env_spec": EnvSpec("P-v0", "planted:E").to_json()}
    file.write_text(json.dumps(metadata))
    assert read(minari_set).steps == 5
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    with pytest.raises(ConfigError, match="declares no spaces"):
        read(minari_set)
    assert not Path("imported").exists()
