"""How each family of translators is told its languages."""

import logging
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from langcodes import Language

from adv_mask_mt.errors import InputError
from adv_mask_mt.model.dictionary import EOS
from adv_mask_mt.model.pretrained import Frame
from adv_mask_mt.text.languages import Match, base_language, is_language_tag, language_name, match_language

logger = logging.getLogger(__name__)

Languages = tuple[str, str]


@dataclass(frozen=True)
class Tags:
    """A family's language tags."""

    pattern: str  # its group is the language
    spelling: str  # of a new one, from the language's three-letter `code` and its `script`

    def among(self, symbols: Collection[str]) -> dict[str, str]:
        """The tags, by their languages."""
        return {found[1]: found[0] for found in map(re.compile(self.pattern).fullmatch, symbols) if found}

    def find(self, language: str, symbols: Collection[str]) -> str:
        """The model's tag for `language` in its usual script, or else for its nearest variety, or else a new one."""
        if language in (tags := self.among(symbols)):
            return tags[language]
        if not is_language_tag(language):
            return self.spelling.format(code=language, script="Latn")
        wanted = Language.get(language).maximize()
        known = {tag: Language.get(name).maximize() for name, tag in tags.items() if is_language_tag(name)}
        varieties = {
            tag: (wanted.distance(each), each.territory != wanted.territory)
            for tag, each in known.items()
            if each.script == wanted.script
            and (base_language(str(each)) == base_language(language) or wanted.distance(each) <= 1)  # as no and nb
        }
        new = self.spelling.format(code=wanted.to_alpha3(), script=wanted.script)
        return min(varieties, key=varieties.__getitem__, default=new)


TAGS = {
    "NllbTokenizer": Tags(r"([a-z][\w-]*_[A-Z][a-z]{3})", "{code}_{script}"),
    "M2M100Tokenizer": Tags(r"__([a-z][\w-]*)__", "__{code}__"),
    "MBartTokenizer": Tags(r"([a-z][\w-]*)_[A-Z]{2}", "{code}_XX"),
    "MBart50Tokenizer": Tags(r"([a-z][\w-]*)_[A-Z]{2}", "{code}_XX"),
    "MarianTokenizer": Tags(r">>([\w-]+)<<", ">>{code}<<"),
    "T5Tokenizer": Tags(r"<2(\w+)>", "<2{code}>"),
}


def _tagged(config: Any, tokenizer: Any, languages: Languages, symbols: Collection[str]) -> Frame:
    source, target = (TAGS[family_of(tokenizer)].find(language, symbols) for language in languages)
    if family_of(tokenizer) == "MBartTokenizer":
        return Frame(after=(source,), start=(target,))
    if getattr(tokenizer, "legacy_behaviour", False):
        return Frame(after=(source,), start=(EOS, target))
    return Frame(before=(source,), start=(EOS, target))


def _marian(config: Any, tokenizer: Any, languages: Languages, symbols: Collection[str]) -> Frame:
    """Only a model with several target languages has tags."""
    tags, start = TAGS["MarianTokenizer"], (tokenizer.convert_ids_to_tokens(config.decoder_start_token_id),)
    if tags.among(symbols):
        return Frame(before=(tags.find(languages[1], symbols),), start=start)
    own = tokenizer.source_lang or languages[0], tokenizer.target_lang or languages[1]
    if Match.NONE in map(match_language, own, languages):
        logger.warning(f"warning: the model was made for {' to '.join(own)}, and may need training for other languages")
    return Frame(start=start)


def _t5(config: Any, tokenizer: Any, languages: Languages, symbols: Collection[str]) -> Frame:
    """MADLAD-400 is a T5 with a tag for the target. The others take a prompt."""
    start = getattr(config, "decoder_start_token_id", None)
    start = (tokenizer.convert_ids_to_tokens(config.pad_token_id if start is None else start),)
    source, target = map(base_language, languages)
    if (tags := TAGS["T5Tokenizer"]).among(symbols):
        return Frame(before=("▁", tags.find(languages[1], symbols)), start=start)
    tasks = getattr(config, "task_specific_params", None) or {}
    prompt = tasks.get(f"translation_{source}_to_{target}", {}).get("prefix")
    if tasks and not prompt:
        logger.warning(f"warning: the model has no prompt for {source} to {target}. It must learn that in training.")
    pieces = tokenizer.tokenize(prompt or f"translate {language_name(source)} to {language_name(target)}:")
    return Frame(before=tuple(piece for piece in pieces if piece in symbols), start=start)


_FRAMES = dict.fromkeys(TAGS, _tagged) | {"MarianTokenizer": _marian, "T5Tokenizer": _t5}


def family_of(tokenizer: Any) -> str:
    """The tokeniser's class tells the families apart: NLLB and M2M-100 have one model, and so have both mBARTs."""
    if (name := type(tokenizer).__name__) not in _FRAMES:
        raise InputError(f"its tokeniser is a {name}, and not that of NLLB, M2M-100, Marian, mBART or T5")
    return name


def frame_for(config: Any, tokenizer: Any, languages: Languages) -> Frame:
    """It may hold tags that the tokeniser lacks."""
    return _FRAMES[family_of(tokenizer)](config, tokenizer, languages, indices_of(tokenizer))


def indices_of(tokenizer: Any) -> dict[str, int]:
    return tokenizer.get_vocab() | getattr(tokenizer, "lang_token_to_id", {})


def tags_of(tokenizer: Any) -> list[str]:
    return sorted(TAGS[family_of(tokenizer)].among(indices_of(tokenizer)).values())


def special_symbols(tokenizer: Any) -> set[str]:
    """Those that are not text."""
    added = (token.content for token in tokenizer.added_tokens_decoder.values() if token.special)
    return {*tokenizer.all_special_tokens, *added, *tags_of(tokenizer)}
