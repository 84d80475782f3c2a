import contextlib
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from drillbook import ConfigError
from drillbook.runner.config.yaml_files import dump_yaml, key_lines, read_yaml

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)


def read(content):
    Path("x.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_yaml(Path("x.yaml"))


def aliases(levels):
    lines = (f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(levels))
    return "k0: &k0 x\n" + "".join(lines)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a:\n\tb: 1", "x.yaml:2: YAML allows no tab here. Use spaces"),
        ("a: 1\nb: 2\na: 3", "x.yaml:3: found duplicate key a"),
        ("a: 1\n# café".encode("latin-1"), "x.yaml:2: the text is not UTF-8"),
        ("a: 1".encode("utf-16"), "x.yaml:1: the text is not UTF-8"),
        ("a: 1\nb: \0", "x.yaml:2: found a control character"),
        ("a: 1\nb:\xa02\nc: 3", "x.yaml:2: a no-break space"),
        ("a: [1,\nb: 2", "from line 1"),
        ("- a", "x.yaml:1: a config must consist of `key: value` lines"),
        ("a: 1\n---\nb: 2", "x.yaml:2: "),
        ("a: 1\nb: !!python/object/apply:pathlib.Path [x]", "x.yaml:2: a config takes no tags"),
        ("a: 1\nb: ${c", "x.yaml:2: b: a reference cannot be read"),
        ("a: *nowhere", "x.yaml:1: found undefined alias"),
        ("a: &a [*a]", "x.yaml:1: the alias *a contains itself"),
        ("a: 1\n? [b]\n: 2", "x.yaml:2: "),
        ("a: " + "x" * 1_000_000, "at most 1,000,000 bytes"),
        ("a: " + "[" * 5000, "nested at most 32 deep"),
        (
            "a: " + "${" * 2000 + "b" + "}" * 2000,
            "x.yaml:1: a value may hold at most 32 references",
        ),
        (aliases(60), "at most 20,000 values"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_broken_file_is_refused_with_its_cause_and_line(content, message):
    with pytest.raises(ConfigError) as caught:
        read(content)
    assert message in str(caught.value)


def test_the_nesting_limit_is_exact():
    assert read("{a: " * 32 + "1" + "}" * 32)
    with pytest.raises(ConfigError, match="nested"):
        read("{a: " * 33 + "1" + "}" * 33)


@pytest.mark.parametrize("content", ["", "# Only a comment\n", "---\n"])
def test_an_empty_file_sets_nothing(content):
    assert read(content) == {}


def test_aliases_and_merges_work():
    assert read("a: &a {x: 1}\nb: {<<: *a, y: 2}")["b"] == {"x": 1, "y": 2}


lookalikes = ["no", "y", "None", "010", "0o7", "1e3", "1,000", "12:30", "~", "<<", "=", "inf", ""]
words = (
    st.text("abcé_- :#'1./\n\t\x85\u2028{", max_size=6)
    | st.text(max_size=6).filter(lambda text: "${" not in text)
    | st.sampled_from([*lookalikes, "2001-02-03", "${oc.env:A}", "a: b", "long " * 50])
)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | words
trees = st.dictionaries(
    st.text("abc_", min_size=1, max_size=4),
    st.recursive(
        scalars, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=6
    ),
    max_size=4,
)


@settings(seeded, max_examples=200)
@given(trees, st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]))
def test_what_is_saved_is_read_back_with_its_lines(tree, mark, newline):
    text = dump_yaml(tree)
    assert repr(read(mark + text.replace("\n", newline))) == repr(tree)
    assert yaml.safe_load(text) == tree  # As users' own programs read it.
    lines = key_lines(Path("x.yaml"))
    assert all(text.splitlines()[lines[key] - 1].startswith(f"{key}:") for key in tree)


pieces = ["a", "b: ", ": ", "\n", "\n  ", "- ", "? ", "[", "]", "{", "}", ",", "&a ", "*a", "<<: "]
pieces += [
    "${",
    "'",
    '"',
    "\\",
    "!",
    "#",
    "|",
    "\t",
    "null",
    "1e6",
    "0x_",
    "2001-13-45",
    "=",
    "---",
]


@settings(seeded, max_examples=200)
@given(st.lists(st.sampled_from(pieces), max_size=8))
def test_any_text_is_a_mapping_or_a_config_error(parts):
    for start in ("", "k: "):
        with contextlib.suppress(ConfigError):
            assert isinstance(read(start + "".join(parts)), dict)
