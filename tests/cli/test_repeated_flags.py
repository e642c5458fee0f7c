import pytest

from adv_mask_mt.cli.main import parse


@pytest.mark.parametrize(
    "command",
    [
        *(f"prepare --out o --{flag}" for flag in ("valid", "test", "from", "tokenizer-from")),
        *("translate run --input", "masks run --out o --data"),
        *("train data --out o --recipe", "compare --out o --merge", "compare data --out o --recipes"),
        *("causal prepare conll --out o --from", "causal train data --out o --encoder"),
        *("causal evaluate run --data", "causal extract run --input"),
    ],
)
def test_a_flag_that_names_an_input_is_refused_the_second_time(command, tmp_path, capsys):
    words = [*command.split(), str(tmp_path)]
    flag = words[-2]
    parse(words)
    with pytest.raises(SystemExit) as stopped:
        parse([*words, f"{flag}=other"])
    [message] = capsys.readouterr().err.splitlines()
    assert stopped.value.code == 2
    assert f"{flag} is given twice" in message


@pytest.mark.parametrize(
    ("command", "name", "value"),
    [
        ("train data --out o --recipe iwslt14 --recipe iwslt14-plain", "recipe", "iwslt14-plain"),
        ("train data --out o --recipe iwslt14 --recipe mine.yaml", "recipe", "mine.yaml"),
        ("causal train data --out o --encoder bert-base-cased --encoder roberta-base", "encoder", "roberta-base"),
        ("causal train data --out o --seed 1 --seed 2", "seed", 2),
        ("translate run --beam 1 --beam 2", "beam", 2),
    ],
)
def test_otherwise_the_last_wins(command, name, value):
    assert getattr(parse(command.split()), name) == value
