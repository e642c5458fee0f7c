"""Comparing tensors at the precision of their type."""

import torch

TOLERANCE = {torch.float32: 1e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}


def assert_near(actual, expected, tolerance):
    assert (actual.double() - expected.double()).norm() <= tolerance * expected.double().norm()
