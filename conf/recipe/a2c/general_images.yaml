# @package _global_
# For observations with an image, where each gradient step is dear.
algo:
  early_entropy_coef: 0.03
  lr: 7e-4
  network:
    encoder: cnn_centroids
    shared: true
