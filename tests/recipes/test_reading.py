import pytest

from adv_mask_mt.errors import InputError
from adv_mask_mt.recipes import load_recipe
from adv_mask_mt.recipes.reading import MAX_EXTENDS


def nested_aliases(pattern):
    levels = (f"  - &a{i} " + pattern.format(", ".join([f"*a{i - 1}"] * 9)) for i in range(1, 12))
    return "\n".join(["description:", "  - &a0 {x: y}", *levels])


HOSTILE = {
    "nesting": ("description: " + "[" * 5000, "line 1: nested deeper than the limit of 20"),
    "block nesting": ("- " * 5000, "nested deeper"),
    "aliases": (nested_aliases("[{}]"), "line 6: more than the limit of 5,000 values"),
    "merge keys": (nested_aliases("{{<<: [{}]}}"), "5,000 values"),
    "long aliases": (f"description: [&a {'x' * 1000}{', *a' * 300}]", "262,144 characters"),
    "cycle": ("train: &a {<<: *a}", "5,000 values"),
    "unknown alias": ("train: *a", "undefined alias"),
    "size": ("#" * 300_000, "262,144 bytes"),
    "date": ("train: {}\ndescription: 2026-13-01", "line 2.*2026-13-01"),
    "decimal": ("train: {seed: " + "9" * 5000 + "}", " 100 "),
    "hexadecimal": ("train: {seed: 0x" + "f" * 5000 + "}", " 100 "),
    "base 60": ("description: 1" + ":1" * 5000, " 100 "),
    "no digits": ("description: 0x_", "line 1"),
    "empty int": ("description: !!int ''", "line 1"),
    "bool": ("description: !!bool maybe", "line 1.*maybe"),
    "timestamp": ("description: !!timestamp soon", "line 1.*soon"),
    "escape": (r'description: "\UFFFFFFFF"', "not valid YAML"),
    "NUL": (r'train: {arch: "a\0"}', "`train`"),
    "surrogate": (r'train: {"\ud800": 1}', "`train`"),
    "not a number": ("translate: {length-penalty: .nan}", "length.penalty"),
}


@pytest.mark.parametrize("case", HOSTILE)
def test_a_hostile_recipe_is_refused_by_name(tmp_path, case):
    text, message = HOSTILE[case]
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"mine\.yaml.*{message}"):
        load_recipe(str(tmp_path / "mine.yaml"))


def test_anchors_merge_keys_and_dates_load(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("description: 2026-12-01\ntrain: &all {lr: &x 0.1, dropout: *x}\non-gpu: {<<: *all, fp16: true}")
    recipe = load_recipe(str(path))
    assert (recipe.description, recipe.flags) == ("2026-12-01", {"lr": ["0.1"], "dropout": ["0.1"]})
    assert recipe.gpu_flags == {**recipe.flags, "fp16": []}


def test_a_chain_of_extends_has_a_limit(tmp_path):
    (tmp_path / "0.yaml").write_text("train: {lr: 1}")
    for number in range(1, MAX_EXTENDS + 2):
        (tmp_path / f"{number}.yaml").write_text(f"extends: {number - 1}.yaml")
    assert load_recipe(str(tmp_path / f"{MAX_EXTENDS}.yaml")).flags == {"lr": ["1"]}
    with pytest.raises(InputError, match=r"33\.yaml.* 32"):
        load_recipe(str(tmp_path / f"{MAX_EXTENDS + 1}.yaml"))
