# @package _global_
# For observations with an image, where each gradient step is dear.
algo:
  batch_size: 64
  update_ratio: 0.2
  lr: 5e-4
  replay:
    size: 100_000
  network:
    encoder: cnn_centroids
    hidden: [128, 128]
