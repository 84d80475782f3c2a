# @package _global_
# For observations with an image, where each gradient step is dear.
algo:
  batch_size: 1024
  epochs: 3
  lr: 1e-3
  early_entropy_coef: 0.03
  network:
    encoder: cnn_centroids
    shared: true
