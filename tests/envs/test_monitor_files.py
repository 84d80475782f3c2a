import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from drillbook.envs.monitor import MonitorWriter
from drillbook.envs.monitor_files import (
    LoadMonitorResultsError,
    get_monitor_files,
    load_results,
    read_monitor_file,
)

COMMENT = '#{"t_start": 100.5, "env_id": "Toy-v0"}\n'
CLEAN = COMMENT + "r,l,t\n-1.5,10,0.25\n2000.0,1000,3.5\n"
EPISODES = [[-1.5, 10, 0.25], [2000.0, 1000, 3.5]]
SPLIT_COMMENT = '"#{""t_start"": 100.5"|" ""env_id"": ""Toy-v0""}"|\r\n'

SAME_AS_CLEAN = {
    "clean": CLEAN,
    "padded comment": CLEAN.replace("#", "# ").replace("}", "} "),
    "mixed line ends": CLEAN.replace("5\n", "5\r\n"),
    "doubled carriage returns": CLEAN.replace("\n", "\r\r\n"),
    "carriage returns only": CLEAN.replace("\n", "\r"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "real minus sign": CLEAN.replace("-1.5", "−1.5"),
    "no last line end": CLEAN.rstrip(),
    "byte order mark": "\ufeff" + CLEAN,
    "other column order": COMMENT + "t,R,l\n0.25,-1.5,10\n3.5,2000,1000\n",
    "spreadsheet": SPLIT_COMMENT.replace("|", ",") + '"r","l","t",\n-1.5,10,.25,\n2E+03,1000,3.5,',
    "decimal commas": SPLIT_COMMENT.replace("|", ";") + "r;l;t\n-1,5;10;0,25\n2000;1000;3,5\n",
    "tabs": SPLIT_COMMENT.replace("|", "\t") + "r\tl\tt\n-1.5\t10\t0.25\n2000\t1000\t3.5\n",
    "old JSON": COMMENT[1:] + '{"r": -1.5, "l": 10, "t": 0.25}\n{"r": 2e3, "l": 1000, "t": 3.5}\n',
}


def saved(folder, text, name="monitor.csv"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def rows(frame):
    return frame[["r", "l", "t"]].to_numpy().tolist()


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_of_one_file(tmp_path, form):
    file = read_monitor_file(saved(tmp_path, SAME_AS_CLEAN[form]))
    assert (file.t_start, file.env_id, file.bad_lines) == (100.5, "Toy-v0", [])
    assert rows(file.episodes) == EPISODES


@pytest.mark.parametrize(
    "damaged",
    [
        "\0\0\0" + "7.5,10,1.0",
        "1.234.567,10,1.0",
        "1,10,1.03,10,2.0",
        "1,10",
        "1,2.5,3",
        '1,2,"3',
        "1,2,nan",
    ],
)
def test_a_damaged_row_is_reported_and_the_rest_kept(tmp_path, damaged):
    text = CLEAN.replace("2000.0", f"{damaged}\n2000.0").replace("\n", "\r\r\n")
    with pytest.warns(UserWarning, match=r"monitor\.csv: skipped damaged line 4$"):
        assert rows(load_results(saved(tmp_path, text))) == EPISODES


def test_damaged_json_lines(tmp_path):
    saved(tmp_path, SAME_AS_CLEAN["old JSON"] + '{"r": 1}\n7\n{"r": 1, "l', "0.monitor.json")
    with pytest.warns(UserWarning, match="lines 4, 5, 6$"):
        assert rows(load_results(tmp_path)) == EPISODES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r;l;t\n2,5;1.000;3,5\n", "line 2: '1.000' has a thousands separator"),
        ('r,l,t\n"2,000.5",10,3.5\n', "line 2: '2,000.5' has a thousands separator"),
        ('r,l,t\n1,10,0.5\n"2,000",10,3\n', "a point on line 2 and a comma on line 3"),
        ("1.5,10,0.25\n", "no line names the columns"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, text, message):
    with pytest.raises(LoadMonitorResultsError, match=message):
        load_results(saved(tmp_path, text))


@pytest.mark.parametrize("env_id", ["null", '"None"'])
def test_an_unnamed_env(tmp_path, env_id):
    assert read_monitor_file(saved(tmp_path, CLEAN.replace('"Toy-v0"', env_id))).env_id is None


@pytest.mark.parametrize(
    ("written", "env_id"),
    [(r"Z\u00fcrich-v0", "Zürich-v0"), ("迷路-v0", "迷路-v0"), (r"a\/b", "a/b"), (r"a\q", r"a\q")],
)
def test_an_env_id_is_read_as_json(tmp_path, written, env_id):
    assert read_monitor_file(saved(tmp_path, CLEAN.replace("Toy-v0", written))).env_id == env_id


def test_a_name_in_capitals_is_found_and_a_mac_s_attributes_are_not(tmp_path):
    saved(tmp_path, CLEAN, "Monitor.CSV")
    saved(tmp_path, "\0\5\26\7", "._Monitor.CSV")
    assert rows(load_results(tmp_path)) == EPISODES


def test_a_link_to_itself_is_refused(tmp_path):
    (tmp_path / "monitor.csv").symlink_to("monitor.csv")
    with pytest.raises(LoadMonitorResultsError, match="a link that leads to none"):
        load_results(tmp_path)


@pytest.mark.parametrize("text", ["", COMMENT, COMMENT + "r,l,t\r\n", COMMENT[1:]])
def test_no_episodes(tmp_path, text):
    frame = load_results(saved(tmp_path, text))
    assert (list(frame.columns), len(frame)) == (["index", "r", "l", "t"], 0)


def test_files_merge_on_one_clock(tmp_path):
    saved(tmp_path, CLEAN, "0.monitor.csv")
    saved(tmp_path, '{"t_start": 102.5}\n{"r": 7, "l": 5, "t": 1}\n', "1.monitor.json")
    saved(tmp_path, "", "2.monitor.csv")
    frame = load_results(tmp_path)
    assert rows(frame) == [EPISODES[0], [7, 5, 3], EPISODES[1]]
    assert list(frame["index"]) == [0, 0, 1]


def test_subfolders_and_other_files_are_not_searched(tmp_path):
    (tmp_path / "below").mkdir()
    below = saved(tmp_path / "below", CLEAN)
    saved(tmp_path, CLEAN, "progress.csv")
    assert get_monitor_files(below.parent) == [str(below)]
    with pytest.raises(LoadMonitorResultsError, match="holds no"):
        load_results(tmp_path)


episodes = st.fixed_dictionaries(
    {
        "r": st.floats(-1e20, 1e20),
        "l": st.integers(1, 10**9),
        "t": st.floats(0, 1e8),
        "note": st.text('a,;" \n').map(lambda text: f"<{text}>"),
    }
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(st.lists(episodes, max_size=5), st.text("\0-.,019", min_size=1), st.integers(0, 5))
def test_what_was_written_survives_junk_between_rows(tmp_path_factory, written, junk, place):
    path = tmp_path_factory.mktemp("junk") / "monitor.csv"
    writer = MonitorWriter(path, None, 1.0, ["note"])
    writer.write(written[:place])
    writer.close()
    junk_line = path.read_bytes().count(b"\n") + 1
    path.write_bytes(path.read_bytes() + f"\0{junk}\n".encode())
    writer = MonitorWriter(path, None, 1.0, ["note"], append=True)
    writer.write(written[place:])
    writer.close()

    file = read_monitor_file(path)
    assert file.bad_lines == [junk_line]
    for column in "rlt":
        expected = [round(row[column], 6) for row in written]
        assert list(file.episodes[column]) == pytest.approx(expected, rel=1e-14)
    assert list(file.episodes["note"]) == [row["note"] for row in written]
