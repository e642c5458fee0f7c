"""Eole, with the settings of its WMT17 recipe and the moving average of the weights that its options suggest."""

import json
import re
from pathlib import Path

from toolkits import BATCH_TOKENS, BEAM, FEED_FORWARD, HEADS, LAYERS, MAX_LENGTH, WIDTH, Job

PACKAGE = "eole"
INSTALL = ["torch==2.13.0", "eole==0.6.4 aiohttp"]  # it imports aiohttp without asking for it
RATES = (0.002, 0.004, 0.008)
LOSS = r"Validation perplexity: ([\d.]+)"


def command(job: Job) -> list[str]:
    model = {
        "architecture": "transformer",
        "layers": LAYERS,
        "hidden_size": WIDTH,
        "transformer_ff": FEED_FORWARD,
        "heads": HEADS,
        "share_embeddings": True,
        "share_decoder_embeddings": True,
        "embeddings": {"word_vec_size": WIDTH, "position_encoding_type": "SinusoidalInterleaved"},
    }
    training = {
        "model_path": str(job.folder),
        "train_steps": job.updates,
        "valid_steps": job.updates,
        "save_checkpoint_steps": job.save_every,
        "batch_type": "tokens",
        "batch_size": BATCH_TOKENS,
        "normalization": "tokens",
        "bucket_size": 10_000,
        "num_workers": 0,
        "compute_dtype": "fp32",
        "self_attn_backend": "pytorch",
        "optim": "adam",
        "adam_beta2": 0.998,
        "decay_method": "noam",
        "learning_rate": job.rate * (WIDTH * job.warm_up) ** 0.5,  # so that the schedule peaks at the job's rate
        "warmup_steps": job.warm_up,
        "max_grad_norm": 0,
        # Xavier's rule, as in the recipe, makes the embeddings of so narrow a model too small beside the positions.
        "param_init_method": "normal",
        "param_init": WIDTH**-0.5,
        "dropout": [0.2],
        "attention_dropout": [0.0],
        "label_smoothing": 0.1,
        "average_decay": 0.0001,
        "log_attention_entropy": False,
    }
    splits = ["train", "valid"] if job.validate else ["train"]
    config = {
        "data": {s: {"path_src": f"{job.pieces}/{s}.de", "path_tgt": f"{job.pieces}/{s}.en"} for s in splits},
        "src_vocab": str(job.pieces / "vocab.txt"),
        "share_vocab": True,
        "seed": job.seed,
        "report_every": 100,
        "model": model,
        "training": training,
    }
    path = job.folder.with_name("eole.yaml")
    path.write_text(json.dumps(config))
    return ["-m", "eole.bin.main", "train", "-config", str(path)]


def checkpoints(folder: Path) -> list[Path]:
    return list(folder.glob("step_*/model.00.safetensors"))


def translate(job: Job, saved: list[Path]) -> list[str]:
    from eole.config.run import PredictConfig
    from eole.inference_engine import InferenceEnginePY

    config = PredictConfig(
        model_path=str(saved[-1].parent),
        src=str(job.pieces / "valid.de"),
        output=str(job.folder / "valid.out"),
        beam_size=BEAM,
        max_length=MAX_LENGTH,
        batch_size=64,
        batch_type="sents",
        compute_dtype="fp32",
        self_attn_backend="pytorch",
    )
    engine = InferenceEnginePY(config)
    *_, found = engine.infer_file()
    engine.terminate()
    return [best for best, *_ in found]


def parameters(job: Job, path: Path) -> int:
    return int(re.findall(r"number of parameters: (\d+)", job.folder.with_name("train.log").read_text("utf-8"))[-1])
