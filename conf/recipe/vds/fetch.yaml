# @package _global_
algo:
  vds:
    candidates: 256
    batch_size: 256
    update_ratio: 0.2
