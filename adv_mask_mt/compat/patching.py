"""The tools with which this package replaces a name of fairseq's, and the list of all names that it replaces.

A name is replaced for the whole process only where no subclass or hook can serve. compat/ replaces these as soon as
fairseq is imported, because stock fairseq cannot run without them:

    dataclasses._process_class                  Python 3.11 refuses fairseq's and hydra's dataclass defaults
    checkpoint_utils.torch                      `torch.load` refuses a checkpoint, or else runs its code
    distributed.utils.torch                     `torch.load` refuses what the first worker sends on resuming
    distributed_fairseq_model.DistributedDataParallel       it is given a GPU, even for a model on the CPU
    transformer_encoder.torch                   it cannot parse the version of a pre-release (replaced only on one)
    transformer_layer.torch                     the same
    TransformerEncoderLayerBase.__init__        its fast path calls a private function of torch's that has changed
    plugins.pkgutil                             hydra finds its plug-ins in a way that Python 3.12 removed
    _internal.utils.print_exception             hydra passes an argument that Python 3.10 removed, which hides the error
    utils.import_user_module                    `--user-dir` must be a path
    models.build_model                          without `--user-dir`, it lacks the architecture that `auto` trains
    initialize.add_defaults                     under hydra, `user_dir` is read after the workers have been started

The plug-in replaces these, because they must also serve fairseq's own tasks and commands:

    eval                                        in fairseq's modules, it would run a checkpoint's settings
    data_utils.infer_language_pair              it misreads a tag such as de-CH
    options.add_optimization_args               the training parser has no other way in for `--metrics-file`
    checkpoint_utils.load_checkpoint_to_cpu     every command reads here: damage, versions, dictionaries, BERT's folder
    checkpoint_utils.load_model_ensemble_and_task           it alone knows which task a checkpoint is read for
    sys.excepthook                              fairseq's commands have no handler for bad input
    distributed.utils.call_main                 it starts the workers before any task or trainer exists
    fairseq_cli.train.Trainer                   the loop names its trainer's class
    fairseq_cli.train.train                     the loop is plain functions. While this one runs an epoch, it replaces
                                                `progress_bar`, `validate_and_save` and `checkpoint_utils.PathManager`
"""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Make `owner.name(...)` call `wrapper(stock, ...)`, where `stock` is what stood there. A repeat does nothing."""
    stock = getattr(owner, name)
    applied = getattr(stock, "_wrappers", ())
    if wrapper in applied:
        return

    @functools.wraps(stock)
    def patched(*args: Any, **kwargs: Any) -> Any:
        return wrapper(stock, *args, **kwargs)

    vars(patched)["_wrappers"] = (*applied, wrapper)
    setattr(owner, name, patched)


@contextmanager
def replacing(owner: object, **replaced: object) -> Iterator[None]:
    stock = {name: getattr(owner, name) for name in replaced}
    vars(owner).update(replaced)
    try:
        yield
    finally:
        vars(owner).update(stock)


@contextmanager
def holding(variable: ContextVar[Any], value: object) -> Iterator[None]:
    """Pass a value through functions of fairseq's that have no argument for it. Each thread has its own."""
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Overlay:
    """Stands for a module inside one of fairseq's modules, with some names replaced. Nobody else sees the change."""

    def __init__(self, module: object, **replaced: object) -> None:
        vars(self).update(replaced, _module=module)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._module, name)
