"""Every command, program and config in the docs runs, as the page has it and shrunk by overrides.

A new one needs no entry here. If it names a module or a file of the reader's, add that to reader/.
"""

import sys
from collections import defaultdict
from pathlib import Path

import pytest
from doc_pages import EXAMPLES, all_snippets, example_commands, snippets_of
from doc_reader import Reader
from doc_shrinking import STEPS
from running import TINY, info, train

import drillbook
from drillbook.runner.config.registry import REGISTERED


def readings():
    """A section's blocks are followed in order. What stands in a line of text stands alone."""
    groups, seen = defaultdict(list), set()
    for snippet in all_snippets():
        if snippet.page == "docs/tutorial.md" and snippet.is_block:
            if snippet.saved_as or snippet.language == "sh":
                continue  # test_tutorial.py follows these from first to last.
        elif not snippet.is_block:
            if snippet.text in seen:
                continue
            seen.add(snippet.text)
        section = "" if snippet.page == "docs/control.md" else snippet.heading  # It is one story.
        groups[(snippet.page, section) if snippet.is_block else snippet].append(snippet)
    return [pytest.param(each, id=each[0].place) for each in groups.values()]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    short = [f"steps={2 * STEPS}", "eval.episodes=2", "eval.max_steps=20"]
    run = train(folder / "run", *short, f"eval.every={STEPS}", f"checkpoint.every={STEPS}")
    search = ["-m", "sweep.search.trials=1", "+sweep.search.space={algo.lr:[1e-3,1e-4]}"]
    return run, drillbook.train(
        [*TINY, *short, *search, f"hydra.sweep.dir={folder}/search"]
    ).run_dir


@pytest.fixture
def reader(finished, tmp_path):
    registered = dict(REGISTERED)
    yield Reader(*finished)
    REGISTERED.clear()
    REGISTERED.update(registered)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.mark.parametrize("snippets", readings())
def test_it_runs(snippets, reader):
    for snippet in snippets:
        print(f"{snippet.place}\n{snippet.text}")
        reader.follow(snippet)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_says_how_to_run_it(path):
    assert list(example_commands(path))


def test_the_methods_shown_for_a_goal_env_serve_value_disagreement(reader):
    (methods,) = [each for each in all_snippets() if "def sample_goals" in each.text]
    with Path("my_module.py").open("a") as module:
        module.write(
            f"{methods.text}\nPoint.sample_goals, Point.set_goal = sample_goals, set_goal\n"
        )
    command = "`drillbook train algo=vds env=gym env.entry_point=my_module:Point hydra.run.dir=run`"
    reader.follow(*snippets_of("page", command))
    assert info("run")["status"] == "finished"


@pytest.mark.parametrize(
    ("page", "right", "wrong"),
    [
        ("```sh\ndrillbook train algo.gamma=0.9\n```", "gamma", "gama"),
        ("- A list\n\n  ~~~sh\n  drillbook list | grep cartpole\n  ~~~", "cartpole", "no_such"),
        ("```sh\nsrun drillbook train algo.gamma=0.9\n```", "gamma", "gama"),
        ("```console\n$ drillbook plan\nppo on CartPole-v1\n```", "ppo", "trpo"),
        ("```python\nimport drillbook\n\ndrillbook.train([])\n```", "train", "fly"),
        ("```yaml\nalgo: {gamma: 0.9}\n```", "gamma", "gama"),
        ("```sh\ndrillbook list\n```", "sh", "text"),
        ("```sh\nls\n```", "sh", "fish"),
        ("Use `drillbook eval DIR\n--best`.", "best", "worst"),
        ("Use `drillbook eval --video`.", "video", "film"),
        ("Use `drillbook.load_policy(DIR, best=True)`.", "best", "worst"),
        ("| Env | Overrides |\n|---|---|\n| `a` | `env=gym env.id=Acrobot-v1` |", "Acro", "Ro"),
    ],
)
def test_a_mistake_on_a_new_page_is_found(page, right, wrong, reader):
    reader.follow(*snippets_of("page", page))
    (mistaken,) = snippets_of("page", page.replace(right, wrong))
    with pytest.raises(Exception):  # noqa: B017
        reader.follow(mistaken)
