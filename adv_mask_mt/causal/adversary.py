"""A mask strategy that hides words from the tagger."""

import math

import torch
from torch import Tensor

from adv_mask_mt.causal.settings import Settings
from adv_mask_mt.causal.tagger import Batch, Tagger
from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Feedback, Learner, Response
from adv_mask_mt.masking.masker import MaskSettings, Sentences
from adv_mask_mt.masking.strategies import make_strategy

BUFFER_SIZE, REPLAY_BATCHES = 256, 8


class Adversary:
    """The strategy `token` hides word pieces. The others see a sentence as a row of words, and so hide them whole."""

    def __init__(self, tagger: Tagger, settings: Settings) -> None:
        if tagger.encoder.mask_symbol is None:
            raise InputError(f"{settings.encoder} has no mask symbol, so it can train only with --mask-strategy none")
        self.tagger = tagger
        self.hides_pieces = settings.mask_strategy == "token"
        self.masker = make_strategy(
            settings.mask_strategy,
            rate=settings.mask_rate,
            round_down=True,
            width=tagger.encoder.width,
            lr=settings.policy_lr,
            entropy_weight=settings.policy_entropy_weight,
            heads=math.gcd(MaskSettings.heads, tagger.encoder.width),
            samples=settings.policy_samples,
            buffer_size=BUFFER_SIZE,
            replay_batches=REPLAY_BATCHES,
        )
        self.learns = isinstance(self.masker, Learner)

    @torch.no_grad()
    def hide(self, batch: Batch) -> Tensor:
        """Choose the pieces to hide, (batch, pieces). This turns the tagger's dropout off."""
        self.tagger.eval()
        states = self.tagger.word_states(batch) if self.learns else torch.empty(0)
        mask = self.masker.choose(self._describe(batch, states)).mask
        return mask if self.hides_pieces else batch.at_pieces(mask)

    def practise(self, batch: Batch) -> dict[str, Tensor]:
        """Let the policy learn from the tagger, which stays as it is. Return sums to log."""

        @torch.no_grad()
        def respond(words: Tensor | None) -> Response:
            states = self.tagger.word_states(batch, None if words is None else batch.at_pieces(words))
            return Response(self.tagger.losses(batch, states), states)

        self.tagger.eval()
        clean = respond(None)
        sentences = self._describe(batch, clean.states)
        log = self.masker.learn(Feedback(sentences, try_mask=lambda words: clean if words is None else respond(words)))
        if self.masker.wants_step:
            self.masker.step()
        return log

    def _describe(self, batch: Batch, states: Tensor) -> Sentences:
        """Only words that are tagged O may be hidden."""
        maskable = (batch.tags == 0) & ~batch.word_padding
        if self.hides_pieces:
            return Sentences(states, batch.piece_padding, batch.at_pieces(maskable), ~batch.piece_padding)
        return Sentences(states, batch.word_padding, maskable, ~batch.word_padding)
