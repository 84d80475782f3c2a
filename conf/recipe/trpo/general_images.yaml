# @package _global_
# For observations with an image, where each gradient step is dear.
algo:
  early_entropy_coef: 0.03
  epochs: 2
  lr: 1e-3
  damping: 0.1
  network:
    encoder: cnn_centroids
