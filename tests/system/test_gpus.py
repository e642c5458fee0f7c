from adv_mask_mt.runs.command import Hardware


def test_a_gpu_whose_driver_is_too_old_is_not_counted(monkeypatch):
    monkeypatch.setattr("torch.cuda.device_count", lambda: 2)
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert Hardware.detect({}, {}) == Hardware(gpu=False, workers=1)
