"""From drafts to their translations: search, choose in the beam, search again for what went wrong, and mend."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from adv_mask_mt.translate.attempts import Attempt, Written, copied
from adv_mask_mt.translate.drafts import Draft
from adv_mask_mt.translate.engine import Aligner, Candidate, Engine
from adv_mask_mt.translate.miscopies import keeping_miscopies


class Option(NamedTuple):
    written: Written
    candidate: Candidate | None = None  # None if the model had no part in it


def search(
    engine: Engine, drafts: Sequence[Draft], nbest: int, tokenized: bool, progress: Callable[[float], object]
) -> list[list[Option]]:
    """Up to `nbest` translations of each draft, best first. `progress` is told the share that is done."""

    def attempts(drafts: dict[int, Draft], progress: Callable[[float], object]) -> dict[int, list[Attempt]]:
        keys, found = list(drafts), {}
        for index, beam in engine.search([each.pieces for each in drafts.values()], nbest) if keys else ():
            found[keys[index]] = _best(drafts[keys[index]], beam, nbest, tokenized)
            progress(len(found) / len(keys))
        return found

    drafts, found = list(drafts), dict[int, list[Attempt]]()
    pending = dict(enumerate(drafts))
    while pending:  # each further round keeps a further word, so they come to an end
        latest = attempts({key: draft for key, draft in pending.items() if draft.pieces}, progress)
        pending, progress = {}, lambda _: None
        for key, own in latest.items():
            draft = keeping_miscopies(drafts[key], own[0].text)
            if draft and len(draft.pieces) <= engine.max_source_length:
                pending[key] = drafts[key] = draft
            else:
                found[key] = own
    again = {key: draft for key, [best, *_] in found.items() if (draft := _second_draft(drafts[key], best, engine))}
    for key, second in attempts(again, lambda _: None).items():
        if second[0].faults < found[key][0].faults:
            found[key] = second
    waiting = [each for own in found.values() for each in own if each.wants_attention]
    attention = {}
    if waiting and isinstance(engine, Aligner):
        matrices = engine.align([each.draft.pieces for each in waiting], [each.pieces for each in waiting])
        attention = dict(zip(waiting, matrices, strict=True))
    return [
        [Option(each.written(attention.get(each)), each.candidate) for each in found.get(key, ())]
        or [Option(copied(draft))]
        for key, draft in enumerate(drafts)
    ]


def _best(draft: Draft, beam: list[Candidate], nbest: int, tokenized: bool) -> list[Attempt]:
    """Those with the fewest faults, and otherwise in the beam's order. Most beams are decided by their first."""
    rest = (Attempt(draft, candidate, tokenized) for candidate in beam)
    attempts = list(islice(rest, nbest))
    if any(each.faults for each in attempts):
        attempts += rest
    return sorted(attempts, key=lambda each: each.faults)[:nbest]


def _second_draft(draft: Draft, best: Attempt, engine: Engine) -> Draft | None:
    """The draft with stand-ins for what was lost. A model that was not taught to copy gets them only for terms."""
    taught = draft.knowledge.profile.placeholders
    if not (hidden := [need for need in best.lost if not need.stand_in and (taught or need.kind == "term")]):
        return None
    draft = draft.hiding(hidden)
    return draft if len(draft.pieces) <= engine.max_source_length else None
