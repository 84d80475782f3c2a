# @package _global_
# For observations with an image, where each gradient step is dear.
algo:
  batch_size: 32
  update_ratio: 0.125
  lr: 3e-4
  replay:
    size: 100_000
  network:
    encoder: cnn_centroids
