"""Restoring the models of an ensemble, and checking that they can decode together."""

from collections.abc import Sequence

from adv_mask_mt.errors import InputError
from adv_mask_mt.inference.fairseq_engine import Restored, is_autoregressive, restore
from adv_mask_mt.inference.location import Location
from adv_mask_mt.text.codec import CODEC_FILE, Codec

SAME_VOCABULARY = "Train them on the same prepared data, or on data from `prepare --tokenizer-from`."


def restore_all(locations: Sequence[Location]) -> list[Restored]:
    members = list(map(restore, locations))
    for location, member in zip(locations, members, strict=True):
        if len(members) > 1 and not is_autoregressive(member.task):
            raise InputError(f"{location.path} is not autoregressive, like Mask-Predict, so it cannot join an ensemble")
    for location, member in zip(locations[1:], members[1:], strict=True):
        if difference := _difference(locations[0], members[0], location, member):
            raise InputError(f"{locations[0].path} and {location.path} cannot be an ensemble: {difference}")
    return members


def _difference(first_location: Location, first: Restored, location: Location, other: Restored) -> str | None:
    if first.languages != other.languages:
        return f"one translates {' to '.join(first.languages)}, and the other {' to '.join(other.languages)}."
    if _tokeniser(first_location) != _tokeniser(location):
        return f"their tokenisers differ. {SAME_VOCABULARY}"
    for side in ("source", "target"):
        if getattr(first.task, f"{side}_dictionary").symbols != getattr(other.task, f"{side}_dictionary").symbols:
            return f"their {side} dictionaries differ. {SAME_VOCABULARY}"
    if first.task.cfg.left_pad_source != other.task.cfg.left_pad_source:
        return "they were trained with different values of --left-pad-source."
    return None


def _tokeniser(location: Location) -> tuple[str | None, bytes] | None:
    if not (location.vocabulary / CODEC_FILE).exists():
        return None
    codec = Codec.load(location.vocabulary)
    return codec.style, codec.subwords.model
