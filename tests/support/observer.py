"""Runs `fairseq-train` itself, with a record of each worker's state after each update, and faults on request.

The environment variable OBSERVER holds the requests as JSON:

    record            a folder, which gets RANK.jsonl and the final weights as RANK.pt
    fixed_masks       make the masks depend on the tokens alone
    signal            [update, rank, signal number]: send that after the update
    nan_reward        the update, counted from 0, at which rank 0's reward is NaN
    die_in_save       [file name, bytes]: SIGKILL once that much of the file is written, from the second save on
    file_size_limit   the size from which writing fails, as on a full disk
    as_on_one_gpu     pad batches for graphs, which a CPU does not record, and make epochs ahead
    threads           the number of torch's threads
    pretend_gpus      make fairseq start that many workers by itself, as forks if they use the CPU
"""

import atexit
import functools
import hashlib
import json
import os
import resource
import signal
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import torch
from fairseq import metrics
from fairseq_cli.train import cli_main

from adv_mask_mt.compat.patching import Overlay, wrap
from adv_mask_mt.masking import actor_critic, reinforce, sampling
from adv_mask_mt.masking.masker import Masker
from adv_mask_mt.training.batches import SourceVocabulary
from adv_mask_mt.training.safeguards import checkpoints
from adv_mask_mt.training.safeguards.trainer import SafeTrainer
from adv_mask_mt.training.task import AdversarialMaskTranslationTask


def digest(tensors):
    return hashlib.sha256(b"".join(tensor.detach().cpu().numpy().tobytes() for tensor in tensors)).hexdigest()


def observe_updates(requests):
    def train_step(stock, trainer, *args):
        log = stock(trainer, *args)
        rank, update, criterion = trainer.data_parallel_rank, trainer.get_num_updates(), trainer.get_criterion()
        masker = getattr(criterion, "masker", None)
        weights = {"model": trainer.get_model(), "head": criterion, "policy": getattr(masker, "policy", criterion)}
        weights = {name: dict(module.named_parameters()) for name, module in weights.items()}
        entry = {name: digest(parameters.values()) for name, parameters in weights.items()}
        decoder = trainer.get_model().decoder
        entry.update(decoder=digest(getattr(decoder, "layers", decoder).parameters()), local_masks=local_masks[:])
        entry.update(update=update, skipped=log is None, lr=trainer.get_lr(), log=log and dict(log))
        entry.update(sentences=metrics.get_meter("train", "bsz").val if log else 0)
        local_masks.clear()
        with Path(requests["record"], f"{rank}.jsonl").open("a") as file:
            print(json.dumps(entry, default=float), file=file)
        atexit.unregister(torch.save)  # only the last weights are wanted
        atexit.register(torch.save, weights, Path(requests["record"], f"{rank}.pt"))
        if requests.get("signal", [])[:2] == [update, rank]:
            os.kill(os.getppid() if "pretend_gpus" in requests else os.getpid(), requests["signal"][2])
        return log

    def corrupt(stock, vocabulary, tokens, mask):
        if not (mask.is_cuda and torch.cuda.is_current_stream_capturing()):
            local_masks.append(int(mask.sum()))
        return stock(vocabulary, tokens, mask)

    local_masks = []
    wrap(SafeTrainer, "train_step", train_step)
    wrap(SourceVocabulary, "corrupt", corrupt)


def fix_masks():
    """The real sampler scores the picks, but their order is set by the tokens and not by chance."""
    seen = {}

    def describe(stock, vocabulary, tokens, features):
        seen["tokens"] = tokens
        return stock(vocabulary, tokens, features)

    wrap(SourceVocabulary, "describe", describe)
    wrap(sampling, "ranks_of", lambda stock, keys, maskable: stock((seen["tokens"] * 7 % 11).float(), maskable))
    Masker.counts = lambda masker, candidates: candidates.sum(dim=1) // 3
    SourceVocabulary.corrupt = lambda vocabulary, tokens, mask: tokens.masked_fill(mask, vocabulary.dictionary.bos())


def poison_reward(at):
    calls = []

    def poisoned(values):
        calls.append(None)
        first_rank = not torch.distributed.is_initialized() or torch.distributed.get_rank() == 0
        return values * torch.nan if first_rank and len(calls) == at + 1 else values

    def learn(stock, masker, feedback):
        factor = poisoned(1.0)

        def try_mask(mask):
            response = feedback.try_mask(mask)
            return replace(response, losses=response.losses * factor)

        return stock(masker, replace(feedback, rewards=feedback.rewards * factor, try_mask=try_mask))

    wrap(reinforce.ReinforceMasker, "learn", learn)
    wrap(actor_critic.ActorCriticMasker, "learn", learn)


def die_in_save(name, size):
    def atomic_file(stock, path):
        if path.name == name and path.with_name("checkpoint_last.pt").exists():
            signal.signal(signal.SIGXFSZ, lambda *_: os.kill(os.getpid(), signal.SIGKILL))
            resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
        return stock(path)

    wrap(checkpoints, "atomic_file", atomic_file)


def fake_clock(laps):
    """Each update takes `laps[rank]` seconds."""
    wrap(SafeTrainer, "train_step", lambda stock, trainer, *args: tick(trainer) or stock(trainer, *args))
    now = [0.0]

    def tick(trainer):
        now[0] += laps[trainer.data_parallel_rank]

    sys.modules[SafeTrainer.__module__].time = SimpleNamespace(monotonic=lambda: now[0], process_time=lambda: now[0])


def as_on_one_gpu():
    def hook(stock, task, trainer, *args):
        stock(task, Overlay(trainer, cuda=True), *args)

    torch.cuda.device_count = lambda: 1
    for name in ("after_optimizer", "after_restore"):
        wrap(AdversarialMaskTranslationTask, name, hook)


def install():
    requests = json.loads(os.environ.get("OBSERVER", "{}"))
    if requests.get("fixed_masks"):
        fix_masks()
    if requests.get("as_on_one_gpu"):
        as_on_one_gpu()
    if "threads" in requests:
        torch.set_num_threads(requests["threads"])
    if "record" in requests:
        observe_updates(requests)
    if "laps" in requests:
        fake_clock(requests["laps"])
    if "nan_reward" in requests:
        poison_reward(requests["nan_reward"])
    if "die_in_save" in requests:
        die_in_save(*requests["die_in_save"])
    if "file_size_limit" in requests:
        resource.setrlimit(resource.RLIMIT_FSIZE, (requests["file_size_limit"],) * 2)
    if "pretend_gpus" in requests:
        torch.cuda.device_count = lambda: requests["pretend_gpus"]
        if "--cpu" in sys.argv:
            torch.multiprocessing.spawn = functools.partial(torch.multiprocessing.start_processes, start_method="fork")


if __name__ in ("__main__", "__mp_main__"):
    install()
if __name__ == "__main__":
    cli_main()
