from pathlib import Path

import pytest
from running import command

DOUBLING = "".join(f"k{n + 1}: ${{k{n}}}${{k{n}}}\n" for n in range(25))


@pytest.mark.parametrize(
    ("overrides", "name", "content", "message"),
    [
        ("+algo.gama=0.9", "experiment/x", b"", "Did you mean algo.gamma?"),
        ("algo.gamma=1.5", "experiment/x", b"", "algo.gamma: 1.5 is not valid"),
        ("", "recipe/ppo/hoper", b"", "would never be used"),
        ("+experiment=x", "experiment/x", b"algo:\n\tlr: 1", "x.yaml:2: YAML allows no tab"),
        ("+experiment=x", "experiment/x", b"seed: 1\n# caf\xe9", "x.yaml:2: the text is not UTF-8"),
        ("+experiment=x", "experiment/x", b"a: " + b"[" * 5000, "nested at most"),
        ("+experiment=x", "experiment/x", f"k0: x\n{DOUBLING}".encode(), "may expand to at most"),
    ],
    ids=["key", "range", "recipe", "syntax", "encoding", "limit", "references"],
)
def test_train_says_one_thing_and_writes_nothing(overrides, name, content, message):
    file = Path("conf", f"{name}.yaml")
    file.parent.mkdir(parents=True)
    file.write_bytes(content)
    before = set(Path().rglob("*"))

    done = command("train", *overrides.split())

    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("Error: ")
    assert message in line
    assert set(Path().rglob("*")) == before
