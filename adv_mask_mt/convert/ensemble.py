"""Restoring the models of an ensemble, and checking that they can decode together."""

from collections.abc import Sequence

from adv_mask_mt.convert.restoring import Restored, restore
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.folder import ModelFolder

SAME_VOCABULARY = "Train them on the same prepared data, or on data from `prepare --tokenizer-from`."


def restore_all(folders: Sequence[ModelFolder]) -> list[Restored]:
    members = list(map(restore, folders))
    for folder, member in zip(folders, members, strict=True):
        if len(members) > 1 and not member.autoregressive:
            raise InputError(f"{folder.path} is not autoregressive, like Mask-Predict, so it cannot join an ensemble")
    for folder, member in zip(folders[1:], members[1:], strict=True):
        if difference := _difference(members[0], member):
            raise InputError(f"{folders[0].path} and {folder.path} cannot be an ensemble: {difference}")
    return members


def _difference(first: Restored, other: Restored) -> str | None:
    if first.languages != other.languages:
        return f"one translates {' to '.join(first.languages)}, and the other {' to '.join(other.languages)}."
    codecs = (each.vocabulary.codec for each in (first, other))
    if len({codec and (codec.style, codec.subwords.model) for codec in codecs}) > 1:
        return f"their tokenisers differ. {SAME_VOCABULARY}"
    for side in ("source", "target"):
        if getattr(first.task, f"{side}_dictionary").symbols != getattr(other.task, f"{side}_dictionary").symbols:
            return f"their {side} dictionaries differ. {SAME_VOCABULARY}"
    if first.task.cfg.left_pad_source != other.task.cfg.left_pad_source:
        return "they were trained with different values of --left-pad-source."
    return None
