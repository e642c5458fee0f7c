import pytest
import torch
import torch.nn.functional as F

from adv_mask_mt.training.models.evolved import CausalSeparableConvolution, Convolution, SeparableConvolution
from adv_mask_mt.training.optimizers import HIDDEN, mark_hidden_matrices
from tests.training.models.rivals import EVOLVED, build, count


@pytest.mark.parametrize(("sizes", "expected"), [({"encoder_embed_dim": 128}, 2_981_632), ({}, 47_021_056)])
def test_the_cells_have_the_parameters_of_the_papers(sizes, expected):
    with torch.device("meta"):
        model = build(EVOLVED, sizes)
    encoder, decoder = model.encoder, model.decoder
    assert count(encoder.layers, encoder.layer_norm, decoder.layers, decoder.layer_norm) == expected
    assert (decoder.layers[0].first_self_attn.num_heads, decoder.layers[0].self_attn.num_heads) == (16, 8)


def test_the_convolutions_equal_torchs():
    x = torch.randn(9, 2, 4)
    rows = x.permute(1, 2, 0)
    full = Convolution(3, 4, 6)
    kernel = full.linear.weight.view(6, 3, 4).transpose(1, 2)
    torch.testing.assert_close(full(x), F.conv1d(rows, kernel, full.linear.bias, padding=1).permute(2, 0, 1))
    for layer, padding in ((SeparableConvolution(7, 4, 6), (3, 3)), (CausalSeparableConvolution(7, 4, 6), (6, 0))):
        each_channel = F.conv1d(F.pad(rows, padding), layer.kernel[:, None], groups=4).permute(2, 0, 1)
        torch.testing.assert_close(layer(x), layer.linear(each_channel))


def test_muon_takes_the_kernels_that_mix_channels_and_leaves_the_depthwise_ones_to_adam():
    model = build(EVOLVED)
    mark_hidden_matrices(model)
    cell = model.encoder.layers[0]
    assert cell.narrow.linear.weight.param_group == cell.joined.linear.weight.param_group == HIDDEN
    assert not hasattr(cell.joined.kernel, "param_group")
