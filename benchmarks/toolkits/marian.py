"""Marian, with the settings of marian-examples/transformer, and the pre-norm of its `transformer-base-prenorm` task."""

import json
from pathlib import Path

from toolkits import BATCH_TOKENS, BEAM, FEED_FORWARD, HEADS, LAYERS, MAX_LENGTH, WIDTH, Job

PACKAGE = "pymarian"
INSTALL = ["pymarian==1.12.42 numpy==2.4.6"]
RATES = (0.002, 0.004, 0.008)
LOSS = r"ce-mean-words : ([\d.]+)"


def command(job: Job) -> list[str]:
    words = ["</s>", "<unk>", *(job.pieces / "vocab.txt").read_text("utf-8").split()]
    vocab = job.folder / "vocab.yml"
    vocab.write_text("".join(f"{json.dumps(w, ensure_ascii=False)}: {i}\n" for i, w in enumerate(words)), "utf-8")
    # With pre-norm, `--type transformer` normalises the decoder's own keys in training, but not in translating.
    flags = f"""
        --type transformer-new --enc-depth {LAYERS} --dec-depth {LAYERS} --dim-emb {WIDTH} --transformer-heads {HEADS}
        --transformer-dim-ffn {FEED_FORWARD} --transformer-ffn-activation relu --tied-embeddings-all
        --transformer-preprocess n --transformer-postprocess da --transformer-postprocess-top n
        --transformer-dropout 0.2 --label-smoothing 0.1 --cost-type ce-mean-words --exponential-smoothing 0.0001
        --optimizer-params 0.9 0.98 1e-09 --clip-norm 0 --learn-rate {job.rate} --lr-warmup {job.warm_up}
        --lr-decay-inv-sqrt {job.warm_up} --mini-batch-words {BATCH_TOKENS} --mini-batch 100 --maxi-batch 100
        --max-length 100 --shuffle-in-ram --cpu-threads {job.threads} --sync-sgd --workspace 512 --seed {job.seed}
        --after {job.updates}u --save-freq {job.save_every}u --disp-freq 100u
        --model {job.folder}/model.npz --vocabs {vocab} {vocab}
        --train-sets {job.pieces}/train.de {job.pieces}/train.en
    """
    if job.validate:
        flags += f"--valid-sets {job.pieces}/valid.de {job.pieces}/valid.en --valid-metrics ce-mean-words"
    return ["-c", "import sys, pymarian; pymarian.Trainer(sys.argv[1]).train()", " ".join(flags.split())]


def checkpoints(folder: Path) -> list[Path]:
    return list(folder.glob("model.iter*.npz"))


def translate(job: Job, saved: list[Path]) -> list[str]:
    from pymarian import Translator

    translator = Translator(
        models=saved[-1],
        vocabs=[job.folder / "vocab.yml"] * 2,
        beam_size=BEAM,
        normalize=1,
        max_length=MAX_LENGTH,
        max_length_factor=2,
        mini_batch=32,
        maxi_batch=100,
        maxi_batch_sort="src",
        cpu_threads=job.threads,
        quiet=True,
    )
    return translator.translate((job.pieces / "valid.de").read_text("utf-8").splitlines())


def parameters(job: Job, path: Path) -> int:
    import numpy as np

    return sum(array.size for name, array in np.load(path).items() if not name.startswith("special:"))
