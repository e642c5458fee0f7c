"""The task's flags, and their checks."""
# ruff: noqa: UP045  (fairseq's parser does not understand `int | None`)

import math
from argparse import ArgumentParser
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Optional

from fairseq.dataclass import ChoiceEnum, FairseqDataclass
from fairseq.dataclass.utils import gen_parser_from_dataclass
from fairseq.tasks.translation import TranslationConfig
from omegaconf import II

from adv_mask_mt.errors import InputError
from adv_mask_mt.masking.actor_critic import ADVANTAGES
from adv_mask_mt.masking.masker import MaskSettings
from adv_mask_mt.masking.reinforce import CREDITS
from adv_mask_mt.masking.strategies import STRATEGIES

TASK = "adversarial_mask_translation"

Strategy: Any = ChoiceEnum([*STRATEGIES, "none"])
Credit: Any = ChoiceEnum(list(CREDITS))
Advantage: Any = ChoiceEnum(list(ADVANTAGES))
Reward: Any = ChoiceEnum(["auto", "mlm", "guessable", "divergence", "translation"])
ConsistencyLoss: Any = ChoiceEnum(["symmetric", "clean"])
Corruption: Any = ChoiceEnum(["bert", "blank"])
MonoObjective: Any = ChoiceEnum(["none", "mlm", "mass", "bert-lm"])
When: Any = ChoiceEnum(["never", "auto", "always"])

# A checkpoint keeps the defaults with which its run began, so the flags of these settings are None unless given.
# One that keeps none began with these.
FIRST_POLICY_DEFAULTS = {"lr": 1e-4, "entropy": 1.0, "entropy_weight": 0.5, "advantage": "paper"}


def _flag(default: object, description: str, least: int = 0, most: float = math.inf) -> Any:
    """A number must lie from `least` to `most`."""
    return field(default=default, metadata={"help": description, "range": (least, most)})


@dataclass
class ReportingConfig(FairseqDataclass):
    """Flags of the loop. While the plug-in is loaded, fairseq's own tasks take them too."""

    metrics_file: str = _flag("", "add the log's figures to this file, as one JSON object a line")
    timed_seconds: float = _flag(0.0, "above 0, stop this long after the first few updates, which are slow")
    extend_from: int = _flag(0, "go on from a run's end at this update, with a new epoch, clock and patience")


def add_reporting_flags(stock: Callable[..., Any], parser: ArgumentParser) -> Any:
    gen_parser_from_dataclass(parser, ReportingConfig())
    return stock(parser)


@dataclass
class AdversarialMaskConfig(TranslationConfig, ReportingConfig):
    """These belong to the task because fairseq parses a criterion's flags only when `--criterion` is typed."""

    mask_strategy: Strategy = _flag("reinforce", "who chooses the masks: a learner, a random control, or nobody")
    mask_rate: float = _flag(MaskSettings.rate, "share of the source tokens to hide", most=1)
    mask_corruption: Corruption = _flag("bert", "bert: 80%% mask symbol, 10%% random, 10%% kept; blank: all symbol")
    decoder_mask_rate: float = _flag(0.0, "share of the decoder's input to blank at random in the masked view", most=1)
    mlm_weight: float = _flag(1.0, "weight of a hidden token's loss against a target token's; 0 turns MLM off")
    consistency_weight: float = _flag(0.0, "above 0, adds the clean view and this weight times the divergence")
    consistency_loss: ConsistencyLoss = _flag("symmetric", "symmetric is R-Drop's loss, and clean is SimCut's")
    two_view_share: float = _flag(1.0, "share of the updates with both views; the rest have the masked one", most=1)
    sampled_softmax: float = _flag(1.0, "train on the batch's targets and this share of the other subwords", most=1)
    policy_layers: int = _flag(MaskSettings.layers, "layers of the policy", least=1)
    policy_heads: int = _flag(MaskSettings.heads, "attention heads of the policy", least=1)
    policy_lr: Optional[float] = _flag(None, "the policy's own learning rate; by default 1e-3, or less if it is wide")
    policy_credit: Credit = _flag(MaskSettings.credit, "whether a pick gets its sentence's reward or only its own")
    policy_reward: Reward = _flag("auto", "auto is divergence with two views, else mlm, or translation without MLM")
    policy_entropy: Optional[float] = _flag(None, "hold it at this share of a uniform one; by default 0.9", most=1)
    policy_entropy_weight: Optional[float] = _flag(None, "fix the entropy bonus's weight instead; higher is flatter")
    policy_advantage: Optional[Advantage] = _flag(None, "actor_critic's estimator; by default sentence")
    policy_samples: int = _flag(MaskSettings.samples, "masks that actor_critic tries on each sentence", least=1)
    policy_compare_interval: int = _flag(50, "updates between trials of its masks beside random ones", least=1)
    pretrain_updates: int = _flag(0, "this many first updates train only the encoder's MLM and the policy")
    bidirectional_updates: int = _flag(0, "after pre-training, this many updates alternate the two directions")
    mask_until_update: Optional[int] = _flag(None, "from this update on, translate clean text")
    mono_objective: MonoObjective = _flag("none", "pre-train on the data's monolingual text, and do not translate")
    mono_optional: bool = _flag(False, "if there is no monolingual text, pre-train on the pairs' own sides alone")
    copy_rate: float = _flag(0.0, "the chance that two aligned words give way to a name, a number or the like", most=1)
    join_rate: float = _flag(
        0.0, "share of the pairs to join two by two, anew in each epoch, if they are short", most=1
    )
    subword_dropout: float = _flag(0.0, "BPE-dropout: the chance to skip a merge, anew in each epoch", most=1)
    synthetic_data: Optional[str] = _flag(None, "a folder from `adv-mask-mt back-translate`")
    synthetic_ratio: float = _flag(1.0, "synthetic pairs in an epoch for each real pair")
    replay_data: Optional[str] = _flag(None, "a folder of pairs that the model must not forget")
    replay_ratio: float = _flag(1.0, "pairs from --replay-data in an epoch for each new pair")
    anchor_data: Optional[str] = _flag(None, "a folder of pairs, and of the weights whose predictions on them are kept")
    sort_by_longer_side: bool = _flag(False, "batch training pairs by their longer side, which needs less padding")
    update_seconds: float = _flag(0.0, "above 0, a run takes this long for each of --max-update, at any real pace")
    chrf_points: int = _flag(0, "add a validation sample's chrF to --metrics-file, up to this many times")
    seed: int = II("common.seed")
    cpu_bf16: When = _flag("auto", "bfloat16 products on a CPU; auto takes them where they are known to gain")


def policy_settings(cfg: AdversarialMaskConfig, defaults: Mapping[str, Any]) -> dict[str, Any]:
    """`defaults`, as changed by the flags that were given."""
    given = {name: value for name in FIRST_POLICY_DEFAULTS if (value := getattr(cfg, f"policy_{name}")) is not None}
    settings = {**defaults, **({"entropy_weight": None} if "entropy" in given else {}), **given}
    return settings | {"advantage": str(settings["advantage"])}


def check_range(settings: object, name: str, least: float = 0, most: float = math.inf) -> None:
    """Refuse a flag's number if it is out of range or not finite."""
    value = getattr(settings, name, None)
    if isinstance(value, int | float) and not (least <= value <= most and math.isfinite(value)):
        allowed = f"lie between {least} and {most}" if most < math.inf else f"be {least} or more"
        raise InputError(f"--{name.replace('_', '-')} must {allowed}, not {value}")


def check(cfg: AdversarialMaskConfig) -> None:
    """Refuse values that are out of range or contradict each other."""
    for flag in fields(AdversarialMaskConfig):
        if "range" in flag.metadata:
            check_range(cfg, flag.name, *flag.metadata["range"])
    if not cfg.sampled_softmax:
        raise InputError("--sampled-softmax must be above 0; 1 turns sampling off")
    if cfg.decoder_mask_rate and cfg.mask_strategy == "none":
        raise InputError("--decoder-mask-rate needs a --mask-strategy other than none")
    if cfg.mono_objective != "none" and cfg.pretrain_updates:
        raise InputError("with --mono-objective every update pre-trains; drop --pretrain-updates")
    pretrains_mlm = cfg.pretrain_updates or cfg.mono_objective in ("mlm", "bert-lm")
    if pretrains_mlm and (cfg.mask_strategy == "none" or not cfg.mlm_weight):
        flag_name = "--pretrain-updates" if cfg.pretrain_updates else f"--mono-objective {cfg.mono_objective}"
        raise InputError(f"{flag_name} trains MLM, which --mask-strategy none and --mlm-weight 0 turn off")
    if cfg.synthetic_data and cfg.bidirectional_updates:
        raise InputError("--synthetic-data holds pairs for one direction; drop --bidirectional-updates")
    if cfg.mask_until_update is not None and cfg.mask_until_update < cfg.pretrain_updates:
        raise InputError(f"--mask-until-update {cfg.mask_until_update} would end masking within --pretrain-updates")
    if cfg.policy_entropy is not None and cfg.policy_entropy_weight is not None:
        raise InputError("--policy-entropy adapts the weight that --policy-entropy-weight fixes; give one of them")
    if cfg.policy_reward != "auto" and cfg.mask_strategy == "actor_critic":
        raise InputError("--mask-strategy actor_critic has a reward of its own, the loss ratio; drop --policy-reward")
    if cfg.policy_reward in ("mlm", "guessable") and not cfg.mlm_weight:
        raise InputError(f"--policy-reward {cfg.policy_reward} needs an --mlm-weight above 0")
    if cfg.policy_reward == "translation" and cfg.consistency_loss == "clean":
        raise InputError("--policy-reward translation needs the masked view's loss; --consistency-loss clean has none")
    if cfg.policy_reward == "divergence" and not (cfg.consistency_weight and cfg.two_view_share == 1):
        raise InputError("--policy-reward divergence needs a --consistency-weight above 0, and a --two-view-share of 1")
