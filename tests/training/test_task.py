import torch
from fairseq.tasks import setup_task
from omegaconf import OmegaConf

import adv_mask_mt
from adv_mask_mt.training.config import AdversarialMaskConfig


def test_the_task_turns_cudnn_attention_off(toy_data):
    adv_mask_mt.register()
    torch.backends.cuda.enable_cudnn_sdp(True)
    setup_task(OmegaConf.structured(AdversarialMaskConfig(_name="adversarial_mask_translation", data=str(toy_data))))
    assert not torch.backends.cuda.cudnn_sdp_enabled()
