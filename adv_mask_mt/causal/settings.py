"""What `causal train` can be told, and the schedule that follows from it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.strategies import STRATEGIES

HEADS = ("linear", "crf", "bilstm-crf")
WORD_ENCODERS = ("words", "words+chars")
WORD_DEFAULTS: dict[str, Any] = {  # in place of those of `Settings`, which suit a pretrained encoder
    **{"head": "bilstm-crf", "mask_strategy": "none"},
    **{"max_epoch": 50, "patience": 10, "batch_size": 32, "lr": 1e-2, "head_lr": 3e-3},
}

# After its first epoch a run may change the first kind at any time, and the second while the warm-up lasts.
_FREE = ("max_epoch", "patience", "cpu_bf16")
_MASKING = (
    *("warmup_epochs", "mask_strategy", "mask_rate", "mask_probability"),
    *("policy_warmup_epochs", "policy_lr", "policy_samples", "policy_entropy_weight"),
)


def _flag(default: Any, description: str, **limits: Any) -> Any:
    return field(default=default, metadata={"help": description, **limits})


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def describes_pretrained(folder: Path) -> bool:
    return (folder / "config.json").is_file()


def is_word_encoder(name: str) -> bool:
    """True for `words` and `words+chars`, unless a folder of that name holds a Hugging Face encoder."""
    return name in WORD_ENCODERS and not describes_pretrained(Path(name))


def masking_began(phases: Sequence[str]) -> bool:
    return any(phase != "warm-up" for phase in phases)


@dataclass(frozen=True)
class Settings:
    encoder: str = _flag("google-bert/bert-base-uncased", "words, words+chars, or a Hugging Face name or folder")
    vectors: str | None = _flag(None, "pretrained vectors for words and words+chars, as GloVe's text", metavar="FILE")
    encoding: str | None = _flag(None, "of --vectors, if it is not UTF-8")
    head: str = _flag("crf", "what turns the encoder's output into tags", choices=HEADS)
    mask_strategy: str = _flag("actor_critic", "who chooses the masks", choices=(*STRATEGIES, "none"))
    max_epoch: int = _flag(100, "most epochs of the tagger, its warm-up included", least=1)
    seed: int = _flag(1, "decides every random choice", least=0, most=2**31 - 1)
    patience: int = _flag(20, "stop after this many epochs past the warm-up with no gain in validation", least=1)
    warmup_epochs: int = _flag(10, "first epochs, with no masks; unless given, at most a third of --max-epoch", least=0)
    non_causal_ratio: float = _flag(1.0, "sentences with no relation for each causal one; inf takes all", least=0)
    batch_size: int = _flag(8, "sentences in an update", least=1)
    lr: float = _flag(1e-5, "the encoder's learning rate", least=0, most=1)
    head_lr: float = _flag(1e-3, "the head's learning rate", least=0, most=1)
    mask_rate: float = _flag(0.2, "the greatest share of a sentence to hide", least=0, most=1)
    mask_probability: float = _flag(0.5, "the chance that a batch is masked", least=0, most=1)
    policy_warmup_epochs: int = _flag(1, "the policy's epochs against the frozen tagger, before the turns", least=0)
    policy_lr: float = _flag(1e-4, "the policy's learning rate", least=0, most=1)
    policy_samples: int = _flag(3, "masks that actor_critic tries on each sentence", least=1)
    policy_entropy_weight: float = _flag(0.1, "higher keeps the policy closer to uniform", least=0, most=1000)
    cpu_bf16: str = _flag("never", "bfloat16 on a CPU; auto if it has that", choices=("never", "auto", "always"))

    def __post_init__(self) -> None:
        for each in fields(self):
            value, least, most = getattr(self, each.name), each.metadata.get("least"), each.metadata.get("most")
            if least is not None and not least <= value <= (most or math.inf):
                bounds = f"between {least} and {most}" if most else f"{least} or more"
                raise ValueError(f"{flag_of(each.name)} must be {bounds}, not {value}")
            if (choices := each.metadata.get("choices")) and value not in choices:
                raise ValueError(f"{flag_of(each.name)} must be one of {', '.join(choices)}")

    @classmethod
    def at_start(cls, given: Mapping[str, Any], earlier: "Settings | None" = None) -> "Settings":
        """The settings of a run with no epoch yet. Those of an `earlier` try hold, if it had that kind of encoder."""
        for_words = is_word_encoder(given.get("encoder", (earlier or cls).encoder))
        if earlier is None or is_word_encoder(earlier.encoder) != for_words:
            earlier = cls(**WORD_DEFAULTS) if for_words else cls()
        settings = earlier.changed(given)
        if settings.vectors is not None and not for_words:
            raise InputError(f"--vectors needs --encoder {' or '.join(WORD_ENCODERS)}, not {settings.encoder}")
        return settings

    def changed(self, given: Mapping[str, Any], phases: Sequence[str] = (), origin: object = None) -> "Settings":
        """Apply the flags that the user named to the run `origin`, which has been through the epochs `phases`."""
        free = _FREE if masking_began(phases) else _FREE + _MASKING if phases else given
        changes = [
            f"no {flag_of(name)}" if (old := getattr(self, name)) is None else f"{flag_of(name)} {old}, not {value}"
            for name, value in given.items()
            if name not in free and value != getattr(self, name)
        ]
        if changes:
            raise InputError(f"{origin} was begun with {'; '.join(changes)}. Repeat those, or choose another --out.")
        settings, done = replace(self, **given), phases.count("warm-up")
        if not masking_began(phases) and "warmup_epochs" not in given and self.warmup_epochs == self._usual_warmup():
            settings = replace(settings, warmup_epochs=max(done, settings._usual_warmup()))
        if settings.warmup_epochs < done:
            raise InputError(f"{origin} has warmed up for {done} epochs, so --warmup-epochs cannot be fewer")
        return settings

    def _usual_warmup(self) -> int:
        """A short run keeps the three phases, so that it does not end before anything is masked."""
        return min(Settings.warmup_epochs, self.max_epoch // 3)

    def schedule(self, policy_learns: bool) -> list[str]:
        """Who trains in each epoch: the tagger warms up, then the policy, and then they take turns."""
        warmup = min(self.warmup_epochs, self.max_epoch)
        turns = (["policy", "tagger"] if policy_learns else ["tagger"]) * (self.max_epoch - warmup)
        return ["warm-up"] * warmup + ["policy"] * (self.policy_warmup_epochs if policy_learns and turns else 0) + turns
