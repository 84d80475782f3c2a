# The reader's own experiment.
algo:
  lr: 1e-3
