"""What `causal train` can be told, and the schedule that follows from it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.strategies import STRATEGIES

Share = Annotated[float, Field(ge=0, le=1)]
MASKERS = tuple(name for name in STRATEGIES if "rare" not in name)  # not every encoder orders pieces by frequency
_STRATEGIES = (*MASKERS, "none")
Strategy = Literal[_STRATEGIES]  # type: ignore[valid-type]

WORD_ENCODERS = ("words", "words+chars")
WORD_DEFAULTS: dict[str, Any] = {  # in place of those of `Settings`, which suit a pretrained encoder
    **{"head": "bilstm-crf", "mask_strategy": "none"},
    **{"max_epoch": 50, "patience": 10, "batch_size": 32, "lr": 1e-2, "head_lr": 3e-3},
}
WARMUP_EPOCHS = 10

# The beginnings of the names that a run may change at any time, and of those that it may change until masking begins.
_FREE, _MASKING = ("max_epoch", "patience", "cpu_bf16"), ("warmup_epochs", "mask_", "policy_")


def _flag(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _difference(name: str, old: object, new: object) -> str:
    if old is None:
        return f"no {flag_of(name)}"
    return f"{flag_of(name)} {old}" if new is None else f"{flag_of(name)} {old}, not {new}"


def is_word_encoder(name: str) -> bool:
    """True for `words` and `words+chars`, unless a folder of that name holds a Hugging Face encoder."""
    return name in WORD_ENCODERS and not Path(name, "config.json").is_file()


def masking_began(phases: Sequence[str]) -> bool:
    return any(phase != "warm-up" for phase in phases)


class Settings(BaseModel, frozen=True, extra="forbid", alias_generator=flag_of, populate_by_name=True):
    encoder: str = _flag("google-bert/bert-base-uncased", "words, words+chars, or a Hugging Face name or folder")
    vectors: str | None = _flag(None, "a file of pretrained vectors for words and words+chars, as GloVe's text")
    encoding: str | None = _flag(None, "of --vectors, if it is not UTF-8")
    head: Literal["linear", "crf", "bilstm-crf"] = _flag("crf", "what turns the encoder's output into tags")
    mask_strategy: Strategy = _flag("actor_critic", "who chooses the masks")
    max_epoch: PositiveInt = _flag(100, "most epochs of the tagger, its warm-up included")
    seed: NonNegativeInt = _flag(1, "decides every random choice", lt=2**31)
    patience: PositiveInt = _flag(20, "stop after this many epochs past the warm-up with no gain in validation")
    warmup_epochs: NonNegativeInt = _flag(WARMUP_EPOCHS, "with no masks; unless given, at most a third of --max-epoch")
    non_causal_ratio: NonNegativeFloat = _flag(1.0, "sentences with no relation for each causal one; inf takes all")
    batch_size: PositiveInt = _flag(8, "sentences in an update")
    lr: Share = _flag(1e-5, "the encoder's learning rate")
    head_lr: Share = _flag(1e-3, "the head's learning rate")
    mask_rate: Share = _flag(0.2, "the greatest share of a sentence to hide")
    mask_probability: Share = _flag(0.5, "the chance that a batch is masked")
    policy_warmup_epochs: NonNegativeInt = _flag(1, "the policy's epochs against the frozen tagger, before the turns")
    policy_lr: Share = _flag(1e-3, "the policy's learning rate")
    policy_samples: PositiveInt = _flag(3, "masks that actor_critic tries on each sentence")
    policy_entropy: Share = _flag(0.9, "the share of a uniform policy's entropy at which the policy is held")
    policy_entropy_weight: NonNegativeFloat | None = _flag(None, "fixes the entropy bonus's weight instead", le=1000)
    policy_advantage: Literal["sentence", "paper"] = _flag("sentence", "actor_critic's baseline for a mask's reward")
    cpu_bf16: Literal["never", "auto", "always"] = _flag("never", "bfloat16 on a CPU; auto if it has that")

    @classmethod
    def at_start(cls, given: Mapping[str, Any], earlier: "Settings | None" = None) -> "Settings":
        """The settings of a run with no epoch yet. Those of an `earlier` try hold, if it had that kind of encoder."""
        for_words = is_word_encoder(given.get("encoder", (earlier or cls()).encoder))
        if earlier is None or is_word_encoder(earlier.encoder) != for_words:
            earlier = cls(**WORD_DEFAULTS) if for_words else cls()
        settings = earlier.changed(given)
        if settings.vectors is not None and not for_words:
            raise InputError(f"--vectors needs --encoder {' or '.join(WORD_ENCODERS)}, not {settings.encoder}")
        return settings

    def changed(self, given: Mapping[str, Any], phases: Sequence[str] = (), origin: object = None) -> "Settings":
        """Apply the flags that the user named to the run `origin`, which has been through the epochs `phases`."""
        if "policy_entropy" in given:
            if "policy_entropy_weight" in given:
                raise InputError("--policy-entropy adapts the weight that --policy-entropy-weight fixes; give one")
            given = {**given, "policy_entropy_weight": None}
        free = _FREE if masking_began(phases) else _FREE + _MASKING
        changes = [
            _difference(name, getattr(self, name), value)
            for name, value in given.items()
            if phases and not name.startswith(free) and value != getattr(self, name)
        ]
        if changes:
            raise InputError(f"{origin} was begun with {'; '.join(changes)}. Repeat those, or choose another --out.")
        settings, done = self.model_copy(update=given), phases.count("warm-up")
        if not masking_began(phases) and "warmup_epochs" not in given and self.warmup_epochs == self._usual_warmup():
            settings = settings.model_copy(update={"warmup_epochs": max(done, settings._usual_warmup())})
        if settings.warmup_epochs < done:
            raise InputError(f"{origin} has warmed up for {done} epochs, so --warmup-epochs cannot be fewer")
        return settings

    def _usual_warmup(self) -> int:
        """A short run keeps the three phases, so that it does not end before anything is masked."""
        return min(WARMUP_EPOCHS, self.max_epoch // 3)

    def schedule(self, policy_learns: bool) -> list[str]:
        """Who trains in each epoch: the tagger warms up, then the policy, and then they take turns."""
        warmup = min(self.warmup_epochs, self.max_epoch)
        turns = (["policy", "tagger"] if policy_learns else ["tagger"]) * (self.max_epoch - warmup)
        return ["warm-up"] * warmup + ["policy"] * (self.policy_warmup_epochs if policy_learns and turns else 0) + turns
