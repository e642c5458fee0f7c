# @package _group_
# The paths are inside hydra.run.dir, which is the run's folder.
common:
  user_dir: adv_mask_mt
  log_format: json
task:
  _name: adversarial_mask_translation
  data: data
  metrics_file: metrics.jsonl
  mask_strategy: reinforce
  mask_rate: 0.15
model:
  _name: transformer_multi30k_tiny
  share_all_embeddings: true
  dropout: 0.3
criterion:
  _name: adversarial_mask
  label_smoothing: 0.1
optimizer:
  _name: adam
  adam_betas: (0.9, 0.98)
lr_scheduler:
  _name: inverse_sqrt
  warmup_updates: 2000
optimization:
  lr: [0.005]
  max_update: 20000
dataset:
  max_tokens: 4096
  num_workers: 0
checkpoint:
  save_dir: checkpoints
  no_epoch_checkpoints: true
