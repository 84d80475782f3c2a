import json

from drillbook.runner.config.defaults import defaults_of, schema_with
from drillbook.runner.config.registry import BUILT_IN, config_class
from drillbook.runner.config.trees import flat
from drillbook.runner.review.json_schema import current_schema, every_key, for_algo, with_defaults
from drillbook.runner.review.reference import generated_files


def test_the_schema_and_the_key_reference_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text() != text]
    assert not stale, "Run: python -m drillbook.runner.review.reference"


def test_the_schema_has_each_algorithms_defaults_and_help():
    for name in BUILT_IN:
        schema = for_algo(current_schema(), {"name": name})
        defaults = json.loads(json.dumps(defaults_of(schema_with(config_class(name, None)))))
        assert with_defaults(schema, {}) == defaults | {"sweep": None}
        assert not [key for key, node in every_key(schema).items() if node.get("description") == ""]


def test_the_reference_gives_each_key_once_and_memory_only_where_it_works():
    (page,) = (text for path, text in generated_files().items() if path.suffix == ".md")
    rows = [line.split(" | ") for line in page.splitlines() if line.startswith("| `algo.")]
    offered = {row[0].strip("| `"): row[1] for row in rows}
    assert len(offered) == len(rows)
    for name in BUILT_IN:
        keys = flat({"algo": defaults_of(config_class(name, None))})
        assert keys.keys() <= offered.keys()
    assert (
        offered["algo.network.memory"] == offered["algo.sequence_length"] == "trpo, ppo, ippo, a2c"
    )
