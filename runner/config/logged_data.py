"""What `data.path` and an offline `init_from` change in the composing of a config."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from .layers import Layer
from .references import value_of
from .trees import flat
from .yaml_files import Tree, key_lines

OFFLINE = ("bc", "td3_bc", "iql")


def with_source_data(layers: list[Layer], tree: Tree, read: Callable[[Path], Tree]) -> list[Layer]:
    """A run that starts from an offline run's weights takes its data too, below all else."""
    source = tree.get("init_from") and value_of(tree, "init_from")
    path = Path(str(source)).expanduser() / "config.yaml"
    if not (isinstance(source, str) and path.is_file()):
        return layers
    theirs = read(path)
    values = {"data": theirs.get("data")}
    # The source may be a stranger's, so no reference is taken from it.
    if flat(theirs).get("algo.name") not in OFFLINE or "${" in repr(values):
        return layers
    others = frozenset(key_lines(path).keys() - flat(values).keys())
    return [Layer("init_from", "", values, path, dropped=others), *layers]


def wants_no_env(
    tree: Tree, layers: Sequence[Layer], named: Collection[str], read: Callable[[Path], Tree]
) -> bool:
    """Whether there is data, and only the default names an env. `named` are the overrides."""
    if not (isinstance(data := tree.get("data"), dict) and data.get("path")):
        return False
    files = [each for each in layers if each.name.startswith("experiment/")]
    picks = (str(pick) for f in files if f.path for pick in read(f.path).get("defaults") or ())
    return not (
        any(each.lstrip("+").startswith(("env=", "env.")) for each in named)
        or any("env" in each.tree for each in files)
        or any("/env'" in each for each in picks)
    )
