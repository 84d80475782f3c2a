"""A value is read as it was meant or refused, wherever it is written."""

import json
import math
from pathlib import Path

import pytest
from omegaconf import OmegaConf

import drillbook
from drillbook import ConfigError
from drillbook.runner.config.compose import Composer
from drillbook.runner.config.folders import config_folders
from drillbook.runner.config.resumption import resumed_config
from drillbook.runner.config.trees import flat
from drillbook.runner.config.validation import to_document, validate
from drillbook.runner.planning.jobs import make_plan
from drillbook.runner.playback.settings import playback_config
from drillbook.runner.storage.config_file import read_config_file
from drillbook.runner.storage.run_folder import RunFolder

PLACES = ["typed", "swept", "file", "grid", "resumed"]


@pytest.fixture
def read(built_in, job_of):
    """What becomes of a key's value that is written in some place."""

    def read(place, key, text):
        *parents, name = key.split(".")
        nested = "".join(f"{'  ' * at}{each}:\n" for at, each in enumerate(parents))
        files = {
            "file": f"{nested}{'  ' * len(parents)}{name}: {text}\n",
            "grid": f"sweep:\n  grid:\n    {key}:\n      - {text}\n",
        }
        if place == "resumed":
            return flat(resumed_config(job_of().document, [f"{key}={text}"], None)[1])[key]
        composer, lines = (
            built_in,
            [f"{key}={text}" if place == "typed" else f"{key}=choice({text})"],
        )
        if place in files:
            Path("x.yaml").write_text(files[place], encoding="utf-8")
            composer, lines = Composer(config_folders(), Path("x.yaml")), []
        return flat(make_plan(composer, lines, place == "swept").jobs[0].document)[key]

    return read


@pytest.mark.parametrize("place", PLACES)
def test_values_mean_the_same_everywhere(read, place):
    meanings = {
        **{"010": 10, "-.5": -0.5, "1e-3": 0.001, "1_000": 1000, "0x1F": 31, "+3": 3, "5.": 5.0},
        **{"1.000": 1.0, "-.inf": -math.inf, "inf": math.inf, "TRUE": True, "Null": None},
        **{text: text for text in ("12:30", "no", "on", "2024-01-05", "1.2.3", "none")},
        **{"'010'": "010", "'None'": "None"},
    }
    found = read(place, "env.kwargs.x", f"[{', '.join(meanings)}]")
    assert [(type(each), each) for each in found] == [(type(e), e) for e in meanings.values()]
    assert read(place, "wandb.tags", "[1.10, 007, 1e-3, no]") == ["1.10", "007", "1e-3", "no"]
    assert read(place, "wandb.group", "1.10") == "1.10"
    assert read(place, "eval.episodes", "010") == 10


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("key", "text", "message"),
    [
        ("steps", "100.000", "100.000 may be 100 or 100000"),
        ("algo.network.hidden", "[1,024]", "1,024 may be one number or two"),
        ("algo.max_grad_norm", "None", "For no value, write null"),
        ("env.kwargs.limit", "None", "Write null for no value, or 'None' for the text"),
    ],
)
def test_what_may_mean_two_things_is_refused_everywhere(read, place, key, text, message):
    with pytest.raises(ConfigError, match=message):
        read(place, key, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("algo:\n  lr:0.001", "Write `lr: 0.001`"),
        ("algo:\n  lr:0.001\n  gamma: 0.9", "x.yaml:2: it is one word in YAML. Write `lr: 0.001`"),
        ("algo:\n  gamma: 0.9\n  lr:0.001\nseed: 1", "x.yaml:3: it is one word"),
        ("algo:\n  lr = 0.001", "Write `lr: 0.001`"),
        ("seed:3", "Write `seed: 3`"),
        ("env:\n  kwargs:\n    g:9.8", "Write `g: 9.8`"),
        ("env: {kwargs: {g:9.8}}", "Write `g: 9.8`"),
        ("env: {kwargs: {g: 9,81}}", "numbers without a comma"),
        ("env:\n  kwargs:\n    g: 9,81", "x.yaml:3: env.kwargs.g: 9,81 may be a number or text"),
        ("env:\n  kwargs:\n    g: \u22129.81", "may be a number or text"),
        ("env:\n  kwargs:\n    day: 2024_01_05", "may be a number or text"),
        ("env:\n  kwargs:\n    commit: 12e4567", "may be a number or text"),
        ("steps: 1,000,000", "Write numbers as in"),
        ("algo: {network: {hidden: [true]}}", "algo.network.hidden.0: true is not valid"),
        ("init_from: None", "Write null for no value"),
        ("sweep: {grid: {seed: [1]}, cores: 1.000}", "may be 1 or 1000"),
        ("%YAML 1.1\n---\nseed: 010", "a config is YAML 1.2"),
    ],
)
def test_a_slip_in_a_file_gets_advice_that_mends_it(refusal, text, message):
    assert message in refusal("+experiment=x", {"experiment/x.yaml": text})


def test_a_number_with_commas_is_not_swept_over(built_in):
    for line in ("steps=1,000,000", "algo.lr=0,001"):
        with pytest.raises(ConfigError, match="may be one number or two"):
            make_plan(built_in, [line], multirun=True)
    jobs = make_plan(built_in, ["seed=009,010"], multirun=True).jobs
    assert [job.label for job in jobs] == ["seed=9", "seed=10"]


def test_a_variable_and_a_reference_keep_their_spelling(job_of, refusal, monkeypatch):
    monkeypatch.setenv("STEPS", "100.000")
    assert "steps: its point may mark" in refusal("steps=${oc.env:STEPS}")
    assert job_of("env.kwargs.v=1.10 wandb.group=${env.kwargs.v}").config.wandb.group == "1.10"


def test_a_folder_may_look_like_a_number(job_of):
    assert job_of("hydra.run.dir=2024_01_05").folder == Path("2024_01_05")
    files = {"experiment/x.yaml": "hydra: {run: {dir: 1.10}}"}
    assert job_of("+experiment=x", files).folder == Path("1.10")


def test_mappings_merge_alike_in_every_layer(job_of):
    files = {
        "env/mine.yaml": "id: Mine-v0\nkwargs: {config: {a: 1, b: 1}}",
        "experiment/x.yaml": "env: {kwargs: {config: {b: 2, c: 2}}}",
    }
    typed = "env.kwargs={config:{c:3,d:3}} eval.kwargs.config.e=4"
    job = job_of(f"env=mine +experiment=x {typed}", files)
    wanted = {"a": 1, "b": 2, "c": 3, "d": 3, "e": 4}
    assert job.config.evaluation_env.kwargs == {"config": wanted}
    played, _ = playback_config(job.document, ["env.kwargs.config={f:010}"])
    assert played.env.kwargs == {"config": wanted | {"f": 10}}


@pytest.mark.parametrize("depth", [31, 40, 100, 20_000])
def test_a_deep_override_is_refused_in_one_short_line(refusal, depth):
    for line in (
        f"env.kwargs{'.a' * depth}=1",
        f"env.kwargs.a={'[' * depth}{']' * depth}",
        f"env.kwargs.a={'{a:' * depth}1{'}' * depth}",
        f"seed={'int(' * (depth + 1)}1{')' * (depth + 1)}",
        f"env.kwargs.a='{'${' * (depth + 2)}b{'}' * (depth + 2)}'",
        f"env.kwargs.a='${{oc.env:A,{'[' * (depth + 2)}{']' * (depth + 2)}}}'",
    ):
        message = refusal(line)
        assert "at most 32" in message
        assert len(message) < 150


def test_an_override_of_endless_digits_or_values_is_refused(refusal):
    assert "at most 400 digits" in refusal(f"seed={'1' * 5000}")
    assert "at most 20,000 values" in refusal(f"env.kwargs.a=[{'1,' * 30_000}1]")


def test_an_envs_switch_is_not_turned_on_by_the_word_no():
    with pytest.raises(ConfigError, match="true or false"):
        drillbook.train(["env=bitflip", "env.kwargs.continuous=no", "steps=1"])


def test_the_deepest_config_can_be_stored_and_read(job_of, refusal):
    job = job_of(f"env.kwargs{'.a' * 30}=1")
    with RunFolder("run").create(job.document, {}, overwrite=False):
        assert RunFolder("run").read_config() == json.loads(json.dumps(job.document))
    assert "at most 32 deep" in refusal(f"env.kwargs{'.a' * 30}=1 eval.kwargs.b.c=${{env.kwargs}}")


def test_a_config_of_the_release_reads_as_it_was_written(job_of):
    texts = ["None", "1,000", "0o17", "no", "12:30", "010", "1e3", "-.5", "inf", "2024_01", "1.10"]
    document = job_of().document
    document["env"]["kwargs"] = kwargs = {"texts": texts, "numbers": [1e-5, 1e22, -0.5, 10]}
    Path("run").mkdir()
    Path("run/config.yaml").write_text(OmegaConf.to_yaml(document))
    Path("run/run.json").write_text('{"format": 1, "status": "finished"}')
    stored = RunFolder("run").read_config()
    assert to_document(validate(stored), stored)["env"]["kwargs"] == kwargs
    (job,) = make_plan(
        Composer(config_folders(), Path("run/config.yaml"), read_config_file), [], False
    ).jobs
    assert job.config.env.kwargs == kwargs
