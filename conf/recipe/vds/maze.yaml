# @package _global_
algo:
  vds:
    candidates: 128
    batch_size: 64
    update_ratio: 0.1
