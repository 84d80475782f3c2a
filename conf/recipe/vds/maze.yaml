# @package _global_
algo:
  vds:
    weighting: var
    candidates: 256
    batch_size: 128
    update_ratio: 0.2
