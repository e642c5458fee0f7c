"""Planning and launching a run in this process, with a recipe as an object."""

from adv_mask_mt.corpus.databin import DataBin
from adv_mask_mt.recipes.flags import parse_flags
from adv_mask_mt.runs.launch import launch
from adv_mask_mt.runs.plan import Plan, Request, make_plan
from adv_mask_mt.runs.stages import stages_left


def train(data, recipe, run, words=()):
    return launch(Plan.of(run, data, recipe, parse_flags(words)).rehearsed())


def resume(run, data=None, words=()):
    return launch(make_plan(Request(run, data, flags=parse_flags(words))))


def stages_of(data, recipe, run, own, hardware):
    return stages_left(DataBin(data), recipe, run, own, hardware)
