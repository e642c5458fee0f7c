"""A translator in transformers' own form, and its way into and out of a model folder."""

import json
import logging
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from adv_mask_mt.convert.families import Languages, family_of, indices_of, special_symbols
from adv_mask_mt.errors import InputError
from adv_mask_mt.model.decoding import Decoding
from adv_mask_mt.model.dictionary import EOS, PAD, UNK, Dictionary
from adv_mask_mt.model.pretrained import PRETRAINED_FILE, PRETRAINED_FORMAT, TRANSFORMERS_FOLDER, Frame, Pretrained
from adv_mask_mt.model.vocabulary import Vocabulary
from adv_mask_mt.system.pretrained import cause_of, save_pretrained
from adv_mask_mt.text.codec import Codec
from adv_mask_mt.text.foreign_subwords import UNKNOWN, ForeignSentencePiece, Tokenizers
from adv_mask_mt.text.subwords import CONTROL_SYMBOLS, Subwords
from adv_mask_mt.training.models.pretrained.network import SAFELY, is_tied, quiet_transformers, rates_of, read_config

logger = logging.getLogger(__name__)

USUAL_POSITIONS = 512  # T5's relative positions set no limit, and it was trained on this many


@dataclass(frozen=True)
class Public:
    network: Any
    tokenizer: Any
    name: str
    licence: str | None

    @classmethod
    def load(cls, source: str) -> "Public":
        """From a folder or a name on the hub. None of its code is run."""
        config = read_config(source)
        try:
            tokenizer = load_tokenizer(source)
            network, report = quiet_transformers().AutoModelForSeq2SeqLM.from_pretrained(
                source, config=config, output_loading_info=True, weights_only=True, **SAFELY
            )
        except Exception as error:  # the errors of the hub and of the file formats have no common class
            raise InputError(f"{source} cannot be imported: {cause_of(error)}") from error
        if absent := report["missing_keys"]:  # transformers would make them up
            raise InputError(f"{source} lacks {len(absent)} of its weights, such as {min(absent)}")
        name, licence = _origin(source)
        if not licence:
            logger.warning(f"warning: no licence was found in the card of {source}. Find out its terms.")
        return cls(network, tokenizer, name, licence)

    @classmethod
    def of(cls, network: Any, vocabulary: Vocabulary) -> "Public":
        """A model that was imported earlier."""
        assert vocabulary.pretrained
        network.config.update(rates_of(read_config(folder := vocabulary.folder / TRANSFORMERS_FOLDER)))
        try:
            tokenizer = load_tokenizer(folder)
        except Exception as error:
            raise InputError(f"{folder}: its tokeniser is damaged: {cause_of(error)}") from error
        return cls(network, tokenizer, vocabulary.pretrained.name, vocabulary.pretrained.licence)

    def save(self, folder: Path, pretrained: Pretrained, decoding: Decoding) -> None:
        """For plain transformers, which then decodes as we do."""
        rows, frame, start = indices_of(self.tokenizer), pretrained.frame, pretrained.frame.start
        settings = {"decoder_start_token_id": rows[start[0]], "pad_token_id": rows[PAD], "eos_token_id": rows[EOS]}
        settings |= {"forced_bos_token_id": rows[start[1]]} if start[1:] else {}
        unwritten = [row for row, symbol in pretrained.reserved.items() if symbol not in (EOS, *start[1:])]
        searching = {"num_beams": decoding.beam, "length_penalty": decoding.length_penalty}
        self.network.generation_config = quiet_transformers().GenerationConfig(
            **settings, **searching, suppress_tokens=unwritten, max_length=pretrained.positions
        )
        if hasattr(self.tokenizer, "src_lang"):
            (code,) = (tag.strip("_") for tag in frame.before + frame.after)
            if code in getattr(self.tokenizer, "lang_code_to_token", [code]):  # M2M-100's takes no new language
                self.tokenizer.src_lang = self.tokenizer.init_kwargs["src_lang"] = code
        save_pretrained(folder, self.network, self.tokenizer)

    @property
    def symbols(self) -> list[str]:
        """Of each row of the embedding."""
        size, named = len(self.network.lm_head.weight), {row: name for name, row in indices_of(self.tokenizer).items()}
        if max(named) >= size:
            raise InputError(f"the tokeniser of {self.name} has {max(named) + 1:,} tokens, and its model only {size:,}")
        return [named.get(row, f"<unused {row}>") for row in range(size)]

    def save_vocabulary(self, folder: Path, languages: Languages, frame: Frame) -> Vocabulary:
        config, symbols = self.network.config, self.symbols
        special = special_symbols(self.tokenizer).union(CONTROL_SYMBOLS)
        reserved = {row: each for row, each in enumerate(symbols) if each in special or each.split() != [each]}
        positions = getattr(config, "max_position_embeddings", USUAL_POSITIONS)
        positions -= max(len(frame.before + frame.after), len(frame.start))
        record = Pretrained(self.name, self.licence, languages, frame, reserved, is_tied(self.network), positions)
        PRETRAINED_FORMAT.write(folder / PRETRAINED_FILE, asdict(record))
        save_pretrained(folder / TRANSFORMERS_FOLDER, config, self.tokenizer)
        self.codec(languages).save(folder)
        dictionary = Dictionary((symbol, 1) for row, symbol in enumerate(symbols) if row not in reserved)
        for language in languages:
            dictionary.save(Vocabulary(folder).path(language))
        return Vocabulary(folder)

    def codec(self, languages: Languages) -> Codec:
        if not (models := sentencepiece_models(self.tokenizer)):
            return Codec(*languages, None, _without_special_tokens(self.tokenizer))
        source, *target = (ForeignSentencePiece(each.serialized_model_proto()) for each in models)
        return Codec(*languages, None, source, second=(languages[1], target[0]) if target else None)


def load_tokenizer(source: str | Path) -> Any:
    tokenizer = quiet_transformers().AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    family_of(tokenizer)
    if getattr(tokenizer, "separate_vocabs", False):
        raise InputError("it has a vocabulary for each language, and only a shared one is supported")
    if (tokenizer.pad_token, tokenizer.eos_token, tokenizer.unk_token) != (PAD, EOS, UNK):
        raise InputError(f"its tokeniser does not pad with {PAD}, end with {EOS} and have {UNK}")
    if len(indices_of(tokenizer).keys() - special_symbols(tokenizer)) < 2:  # transformers makes up an empty one
        raise InputError("it has no tokeniser")
    return tokenizer


def sentencepiece_models(tokenizer: Any) -> list[Any]:
    """M2M-100 has one, and Marian one for each side. The other families use the library `tokenizers`."""
    return [getattr(tokenizer, name) for name in ("sp_model", "spm_source", "spm_target") if hasattr(tokenizer, name)]


def _without_special_tokens(tokenizer: Any) -> Subwords:
    """So that text which spells a tag or `</s>` stays text."""
    content = json.loads(tokenizer.backend_tokenizer.to_str())
    model, special = content["model"], special_symbols(tokenizer)
    if model["type"] == "Unigram":
        model.update(vocab=[[UNKNOWN, 0.0], *(each for each in model["vocab"] if each[0] not in special)], unk_id=0)
    else:
        model["vocab"][UNKNOWN] = model["vocab"].pop(UNK)
        model["unk_token"] = UNKNOWN
    added = [token for token in content["added_tokens"] if token["content"] not in special]
    content.update(added_tokens=added, post_processor=None, padding=None, truncation=None)
    return Tokenizers(json.dumps(content, ensure_ascii=False).encode())


def _origin(source: str) -> tuple[str, str | None]:
    """The model's name, without any path, and the licence that its card states."""
    from huggingface_hub import ModelCard

    local = Path(source).is_dir()
    name = Path(source).resolve().name if local else source
    try:
        card = ModelCard.load(Path(source, "README.md") if local else source, ignore_metadata_errors=True).data
    except Exception:  # it has none, or a damaged one
        return name, None
    licence = card.get("license_name") or card.get("license")
    return name, licence and (" and ".join(map(str, licence)) if isinstance(licence, list) else str(licence))
