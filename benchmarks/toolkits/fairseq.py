"""Stock fairseq, with the IWSLT'14 settings of examples/translation and the averaging of examples/scaling_nmt.

It runs in our venv, because it needs our start-up hook to be imported at all. There is no `--user-dir`.
"""

import shlex
from pathlib import Path

from toolkits import BATCH_TOKENS, BEAM, FEED_FORWARD, HEADS, LAYERS, MAX_LENGTH, WIDTH, Job, to_average

PACKAGE = "fairseq"
INSTALL: list[str] = []
RATES = (0.002, 0.004, 0.008)
LOSS = r"valid.* nll_loss ([\d.]+)"


def command(job: Job) -> list[str]:
    sizes = " ".join(
        f"--{side}-layers {LAYERS} --{side}-embed-dim {WIDTH} --{side}-ffn-embed-dim {FEED_FORWARD} "
        f"--{side}-attention-heads {HEADS} --{side}-normalize-before"
        for side in ("encoder", "decoder")
    )
    flags = f"""
        --task translation --arch transformer {sizes} --share-all-embeddings --dropout 0.3 --weight-decay 0.0001
        --criterion label_smoothed_cross_entropy --label-smoothing 0.1 --optimizer adam --adam-betas '(0.9, 0.98)'
        --lr {job.rate} --lr-scheduler inverse_sqrt --warmup-updates {job.warm_up} --max-tokens {BATCH_TOKENS}
        --max-update {job.updates} --num-workers 0 --validate-interval 1000000 --no-progress-bar
        --save-interval-updates {job.save_every} --save-interval 1000000 --no-epoch-checkpoints --no-last-checkpoints
        --no-save-optimizer-state {"--cpu" if job.device == "cpu" else "--fp16"}
        --seed {job.seed} --distributed-world-size 1 {"" if job.validate else "--disable-validation"}
    """
    return ["-m", "fairseq_cli.train", str(job.data), "--save-dir", str(job.folder), *shlex.split(flags)]


def checkpoints(folder: Path) -> list[Path]:
    return list(folder.glob("checkpoint_*_*.pt"))


def translate(job: Job, saved: list[Path]) -> list[str]:
    import torch
    from fairseq import checkpoint_utils, utils

    (model,), config, task = checkpoint_utils.load_model_ensemble_and_task([str(saved[-1])])
    states = [checkpoint_utils.load_checkpoint_to_cpu(str(path))["model"] for path in to_average(saved, 10)]
    model.load_state_dict({name: torch.stack([state[name] for state in states]).mean(0) for name in states[0]})
    model.to(job.device).prepare_for_inference_(config)
    config.generation.beam, config.generation.max_len_b = BEAM, MAX_LENGTH
    generator = task.build_generator([model], config.generation)
    task.load_dataset("valid")
    lines = {}
    for batch in task.get_batch_iterator(task.dataset("valid"), max_sentences=64).next_epoch_itr(shuffle=False):
        found = task.inference_step(generator, [model], utils.move_to_cuda(batch) if job.device == "cuda" else batch)
        for index, (best, *_) in zip(batch["id"].tolist(), found, strict=True):
            lines[index] = task.target_dictionary.string(best["tokens"])
    return [lines[index] for index in sorted(lines)]


def parameters(job: Job, path: Path) -> int:
    from fairseq import checkpoint_utils

    from adv_mask_mt.compat.stack import remove_dead_copies

    (model,), _ = checkpoint_utils.load_model_ensemble([str(path)])
    remove_dead_copies(model)
    return sum(weight.numel() for weight in model.parameters())
