"""Finding a wrong flag or value before anything is written, with fairseq's own parser and builders."""

from argparse import Action, ArgumentError, Namespace
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import adv_mask_mt
from adv_mask_mt.compat.patching import wrap
from adv_mask_mt.errors import InputError
from adv_mask_mt.system.messages import quietly, suggestion

# fairseq's parser takes any number for these.
_SHARES = ("dropout", "attention_dropout", "activation_dropout", "label_smoothing")
_LEAST = dict.fromkeys(("lr", "weight_decay", "max_update", "max_epoch", "seed", "max_tokens", "batch_size"), 0)
_LEAST |= dict.fromkeys(("update_freq", "log_interval", "save_interval"), 1)


def parse(words: Sequence[str]) -> Namespace:
    """Parse the arguments of `fairseq-train`. A wrong name or choice is refused with the nearest valid one."""
    adv_mask_mt.register()
    from fairseq import options

    if {"--bf16", "--memory-efficient-bf16"} & {*words} and "--tpu" not in words:
        raise InputError("fairseq's --bf16 is for TPUs. A GPU takes --fp16, --amp or --no-fp16, and a CPU --cpu-bf16.")
    parser = options.get_training_parser()
    wrap(parser, "error", _refuse)
    wrap(parser, "_get_value", _checked_value)
    args, unknown = options.parse_args_and_arch(parser, list(words), parse_known=True)
    if unknown:
        hint = suggestion(unknown[0].replace("_", "-"), parser._option_string_actions) if unknown[0][:1] == "-" else ""
        raise InputError(f"{unknown[0]} is not a flag of fairseq-train with --task {args.task} and this model.{hint}")
    if args.amp and (args.fp16 or args.memory_efficient_fp16):
        raise InputError("--amp and --fp16 are two kinds of half precision. Give one of them.")
    if not (args.max_tokens or args.batch_size):
        raise InputError("give the size of a batch, with --max-tokens or --batch-size")
    metrics = ["loss", "nll_loss", "ppl", *["bleu"] * getattr(args, "eval_bleu", False)]
    metrics += ["accuracy"] * getattr(args, "report_accuracy", False)
    if args.criterion == "adversarial_mask" and args.best_checkpoint_metric not in metrics:
        raise InputError(f"--best-checkpoint-metric must be one of {', '.join(metrics)}; bleu needs --eval-bleu")
    return args


def _refuse(_stock: Callable[..., NoReturn], message: str) -> NoReturn:
    raise InputError(message)


def _checked_value(stock: Callable[..., Any], action: Action, text: str) -> Any:
    flag = f"--{action.dest.replace('_', '-')}"
    try:
        value = stock(action, text)
    except (ArgumentError, InputError, SyntaxError) as error:  # fairseq reads some numbers with `eval`
        raise InputError(f"{flag} needs a {'whole ' * (action.type is int)}number, not {text!r}") from error
    if action.choices is not None and value not in action.choices:
        choices = [str(choice) for choice in action.choices]
        listed = f" The choices are: {', '.join(choices)}" if len(choices) < 20 else ""
        raise InputError(f"{flag} cannot be {text!r}.{suggestion(text, choices)}{listed}")
    values = value if isinstance(value, list) else [value]
    if action.dest in _SHARES and not 0 <= value <= 1:
        raise InputError(f"{flag} must be from 0 to 1, not {text}")
    if action.dest in _LEAST and not all(each >= _LEAST[action.dest] for each in values):
        raise InputError(f"{flag} must be {_LEAST[action.dest]} or more, not {text}")
    return value


@quietly()  # training will say it all again
def rehearse(args: Namespace) -> None:
    """Build the task, the model, the criterion and the optimiser, which check the values that they are given."""
    from fairseq import optim, tasks
    from fairseq.dataclass.utils import convert_namespace_to_omegaconf

    try:
        cfg = convert_namespace_to_omegaconf(args)
        task = tasks.setup_task(cfg.task)
        for split in (args.train_subset, *args.valid_subset.split(",")):
            task.load_dataset(split, rehearsal=True)
        model = task.build_model(cfg.model)
        task.build_criterion(cfg.criterion)
        optimizer = optim.build_optimizer(cfg.optimizer, model.parameters())
        optim.lr_scheduler.build_lr_scheduler(cfg.lr_scheduler, optimizer)
    except InputError:
        raise
    except Exception as error:  # fairseq refuses a setting with an exception of any class
        cause = " ".join(str(error).split()) or type(error).__name__
        raise InputError(f"fairseq cannot train with these flags: {cause}") from error
