"""Training a tagger against masks, an epoch at a time, in a folder that can be resumed."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from tqdm import tqdm

from adv_mask_mt.causal.data import fingerprint, read_split
from adv_mask_mt.causal.encoder import Encoder
from adv_mask_mt.causal.folder import TaggerRun, best_device, load_tensors, save_tensors
from adv_mask_mt.causal.scores import count, span_score
from adv_mask_mt.causal.settings import Settings, flag_of, is_word_encoder, masking_began
from adv_mask_mt.causal.tagger import Batch, Tagger
from adv_mask_mt.causal.word_encoder import WordEncoder
from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.learner import Feedback, Learner, Response
from adv_mask_mt.masking.masker import MaskSettings, Sentences
from adv_mask_mt.masking.strategies import make_strategy
from adv_mask_mt.system.formats import validated
from adv_mask_mt.system.hardware import keep_freed_memory, limit_cpu_kernel_caches
from adv_mask_mt.system.storage import lock_folder

logger = logging.getLogger(__name__)

MAX_GRAD_NORM = 1.0
BUFFER_SIZE, REPLAY_BATCHES = 256, 8  # of actor_critic
COMPARE_EVERY = 8  # batches of a policy's epoch, in one of which its masks are also set against random ones
_POOL = 50  # batches whose sentences are sorted by length together, which saves most of the padding
_POLICY_FIGURES = {  # name in the log: (sum, what it is divided by)
    "reward": ("reward", "picks"),
    "ratio_reward": ("ratio_reward", "trials"),
    "learned_reward": ("learned_reward", "compared"),
    "random_reward": ("random_reward", "compared"),
    "critic_loss": ("critic_loss", "trials"),
    "policy_entropy": ("entropy", "uniform_entropy"),
}

Entry = dict[str, Any]  # an epoch's line in the log


def best_entry(history: Sequence[Entry]) -> Entry:
    """The epoch with the highest exact-span F1 on the validation set. The loss settles a tie."""
    scored = (entry for entry in history if "valid_f1" in entry)
    return max(scored, key=lambda entry: (entry["valid_f1"], -entry["valid_loss"]))


def epoch_batches(examples: Sequence[Batch], non_causal_ratio: float, size: int) -> list[list[Batch]]:
    """Every causal example and a new sample of the others, shuffled by torch's generator."""

    def shuffled(items: Sequence[Any]) -> list[Any]:
        return [items[index] for index in torch.randperm(len(items)).tolist()]

    causal = [example for example in examples if example.tags.any()]
    others = shuffled([example for example in examples if not example.tags.any()])
    chosen = shuffled(causal + others[: round(min(non_causal_ratio * len(causal), len(others)))])
    batches = []
    for start in range(0, len(chosen), _POOL * size):
        pool = sorted(chosen[start : start + _POOL * size], key=lambda example: len(example.pieces))
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return shuffled(batches)


class Adversary:
    """Hides words from the tagger. The strategy `token` hides pieces; the others see a row of whole words."""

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
            entropy=settings.policy_entropy,
            entropy_weight=settings.policy_entropy_weight,
            heads=math.gcd(MaskSettings.heads, tagger.encoder.width),
            samples=settings.policy_samples,
            advantage=settings.policy_advantage,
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

    def practise(self, batch: Batch, compares: bool = False) -> dict[str, Tensor]:
        """Let the policy learn from the tagger, which stays as it is. Return sums to log."""

        @torch.no_grad()
        def respond(words: Tensor | None) -> Response:
            states = self.tagger.word_states(batch, None if words is None else batch.at_pieces(words))
            return Response(self.tagger.losses(batch, states), states)

        self.tagger.eval()
        clean = respond(None)
        sentences = self._describe(batch, clean.states)

        def try_mask(words: Tensor | None) -> Response:
            return clean if words is None else respond(words)

        log = self.masker.learn(Feedback(sentences, try_mask=try_mask))
        if compares:
            log |= self.masker.compare(sentences, try_mask)
        if self.masker.wants_step:
            self.masker.step()
        return log

    def _describe(self, batch: Batch, states: Tensor) -> Sentences:
        """Only words that are tagged O may be hidden."""
        maskable = (batch.tags == 0) & ~batch.word_padding
        if self.hides_pieces:
            return Sentences(states, batch.piece_padding, batch.at_pieces(maskable), ~batch.piece_padding)
        return Sentences(states, batch.word_padding, maskable, ~batch.word_padding)


class Trainer:
    def __init__(self, tagger: Tagger, settings: Settings, data: Path) -> None:
        self.tagger, self.settings = tagger, settings
        if isinstance(tagger.encoder, Encoder):
            tagger.encoder.cpu_bf16 = settings.cpu_bf16
        self.valid_sentences = read_split(data, "valid")
        self.train, self.valid = tagger.encode(read_split(data, "train")), tagger.encode(self.valid_sentences)
        groups = [(tagger.encoder, settings.lr), (tagger.head, settings.head_lr)]
        self.optimizer = torch.optim.Adam([{"params": part.parameters(), "lr": lr} for part, lr in groups], fused=True)
        torch.manual_seed(settings.seed)
        self.adversary = None if settings.mask_strategy == "none" else Adversary(tagger, settings)
        self.history: list[Entry] = []

    def next_phase(self) -> str | None:
        """The next epoch's phase, or None if the schedule has ended or validation has stopped improving."""
        schedule = self.settings.schedule(self.adversary is not None and self.adversary.learns)
        if len(self.history) >= len(schedule):
            return None
        if epochs := [entry["epoch"] for entry in self.history if entry["phase"] == "tagger"]:
            since = max(best_entry(self.history)["epoch"], self.settings.warmup_epochs)
            if epochs[-1] - since >= self.settings.patience:
                return None
        return schedule[len(self.history)]

    def run_epoch(self, phase: str) -> Entry:
        """Each epoch has its own seed. So resuming is exact, and all strategies give the tagger the same batches."""
        is_policy, started = phase == "policy", time.monotonic()
        epoch = 1 + sum((entry["phase"] == "policy") == is_policy for entry in self.history)
        torch.manual_seed(hash((self.settings.seed, epoch, is_policy)))
        examples = epoch_batches(self.train, self.settings.non_causal_ratio, self.settings.batch_size)
        bar = tqdm(examples, f"{phase} epoch {epoch}", unit="batch", leave=False, disable=None)
        batches = (Batch.of(each, self.tagger.device) for each in bar)
        if self.adversary and is_policy:
            figures = self._train_policy(self.adversary, batches)
        else:
            figures = self._train_tagger(self.adversary if phase == "tagger" else None, batches)
            predictions, figures["valid_loss"] = self.tagger.predict(self.valid)
            figures["valid_f1"] = span_score(count(self.valid_sentences, predictions).sum(axis=0).tolist()).f1
        self.history.append({"phase": phase, "epoch": epoch, **figures, "seconds": time.monotonic() - started})
        return self.history[-1]

    def _train_tagger(self, adversary: Adversary | None, batches: Iterable[Batch]) -> dict[str, float]:
        sums: Counter[str] = Counter()
        for batch in batches:
            hidden = None
            if adversary and torch.rand(()) < self.settings.mask_probability:
                hidden = adversary.hide(batch)
                sums["hidden"] += int(hidden.sum())
            self.tagger.train()
            losses = self.tagger.losses(batch, self.tagger.word_states(batch, hidden))
            if not math.isfinite(total := losses.sum().item()):
                raise InputError(f"the loss became {total}. The last epoch is kept; try a lower --lr in another --out.")
            self.optimizer.zero_grad()
            (losses.sum() / self.settings.batch_size).backward()
            torch.nn.utils.clip_grad_norm_(self.tagger.parameters(), MAX_GRAD_NORM, foreach=True)
            self.optimizer.step()
            sums.update({"loss": total, "sentences": len(losses), "pieces": int((~batch.piece_padding).sum())})
        return {"loss": sums["loss"] / sums["sentences"], "mask_rate": sums["hidden"] / sums["pieces"]}

    def _train_policy(self, adversary: Adversary, batches: Iterable[Batch]) -> dict[str, float]:
        sums: Counter[str] = Counter()
        for number, batch in enumerate(batches):
            log = adversary.practise(batch, compares=number % COMPARE_EVERY == 0)
            sums.update({name: value.item() for name, value in log.items()})
        adversary.masker.step()  # the tagger is about to change, and what is left in the buffer would be stale
        return {name: sums[top] / (sums[bottom] or 1) for name, (top, bottom) in _POLICY_FIGURES.items() if top in sums}

    def state(self) -> dict[str, Any]:
        """Until the warm-up is over the policy is left out, so that the run can go on with any strategy."""
        began = masking_began([entry["phase"] for entry in self.history])
        masker = self.adversary.masker.state_dict() if self.adversary and self.adversary.learns and began else {}
        return {"tagger": self.tagger.state_dict(), "optimizer": self.optimizer.state_dict()["state"], "masker": masker}


def train(data: Path, out: Path, given: Mapping[str, Any], cpu: bool = False) -> list[Entry]:
    """Start or resume the run `out`, and return its log. `given` holds those of the `Settings` that the user named."""
    run, hashes, device = TaggerRun(out), fingerprint(data), best_device(cpu)
    validated(Settings, {flag_of(name): value for name, value in given.items()}, "bad setting")
    _check_folder(run)
    if device.type == "cpu":
        keep_freed_memory()
        limit_cpu_kernel_caches()
    with lock_folder(out):
        if run.checkpoint.exists() and hashes != run.read_record().sha256:
            raise InputError(f"{out} was begun on other data than {data}. Choose another --out.")
        trainer = (_resume if run.checkpoint.exists() else _start)(run, data, given, device)
        logger.info(f"Training {trainer.settings.encoder} on {device.type}. The same command resumes it.")
        if trainer.adversary and trainer.settings.warmup_epochs >= trainer.settings.max_epoch:
            logger.warning("warning: the warm-up fills --max-epoch, so nothing will be masked")
        while phase := trainer.next_phase():
            entry = trainer.run_epoch(phase)
            # The best weights go first: after a crash between the two, the epoch is repeated and writes them again.
            if phase != "policy" and best_entry(trainer.history) is entry:
                save_tensors(run.model, trainer.tagger.state_dict(), {"epoch": entry["epoch"]})
            save_tensors(run.checkpoint, trainer.state(), {"history": trainer.history})
            run.write_log(trainer.history)
            logger.info(_describe(entry))
        run.write_log(trainer.history)
    return trainer.history


def _check_folder(run: TaggerRun) -> None:
    """Refuse a folder with other files, such as a pretrained encoder's weights, which training could overwrite."""
    for path in [] if run.record_file.exists() else run.folder.glob("[!.]*"):
        if path == run.encoder or (path.is_file() and path.suffix != ".log"):
            raise InputError(f"{run.folder} holds {path.name} and is no run of `causal train`. Choose another --out.")


def _start(run: TaggerRun, data: Path, given: Mapping[str, Any], device: torch.device) -> Trainer:
    # An empty log marks a run that stopped before its first checkpoint. Any other model is someone's result.
    if run.model.exists() and not (run.log.exists() and run.log.stat().st_size == 0):
        raise InputError(f"{run.folder} holds a model, and no {run.checkpoint.name} to resume. Choose another --out.")
    settings = Settings.at_start(given, run.read_record().settings if run.record_file.exists() else None)
    torch.manual_seed(settings.seed)
    trainer = Trainer(Tagger(_new_encoder(settings, data), settings.head).to(device), settings, data)
    run.write_record(settings, data)
    run.write_log([])
    run.write_encoder(trainer.tagger.encoder)
    return trainer


def _new_encoder(settings: Settings, data: Path) -> Encoder | WordEncoder:
    if not is_word_encoder(settings.encoder):
        return Encoder.load(settings.encoder)
    vectors = None if settings.vectors is None else Path(settings.vectors)
    return WordEncoder.for_sentences(read_split(data, "train"), settings.encoder != "words", vectors, settings.encoding)


def _resume(run: TaggerRun, data: Path, given: Mapping[str, Any], device: torch.device) -> Trainer:
    state, fields = load_tensors(run.checkpoint)
    if not (history := fields.get("history")):
        raise InputError(f"{run.checkpoint} holds weights alone, and cannot be resumed. Choose another --out.")
    settings = run.read_record().settings.changed(given, [entry["phase"] for entry in history], run.folder)
    trainer = Trainer(run.restore(state["tagger"], run.checkpoint).to(device), settings, data)
    trainer.history = history
    trainer.optimizer.load_state_dict({**trainer.optimizer.state_dict(), "state": state["optimizer"]})
    if trainer.adversary and "masker" in state:
        trainer.adversary.masker.load_state_dict(state["masker"])
    run.write_record(settings, data)
    logger.info(f"Resuming after {history[-1]['phase']} epoch {history[-1]['epoch']}.")
    return trainer


def _describe(entry: Entry) -> str:
    figures = (f"{name} {value:.3f}" for name, value in entry.items() if name not in ("phase", "epoch", "seconds"))
    return f"{entry['phase']} epoch {entry['epoch']}: {', '.join(figures)} ({entry['seconds']:.0f} s)"
