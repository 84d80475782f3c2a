# @package _global_
# PPO with RND's exploration bonus on MountainCarContinuous, which pays only at the hilltop.
# With 'algo.components=[]' it is plain PPO, which often learns to save fuel by standing still.
defaults:
  - override /algo: ppo
  - override /env: mountaincar_continuous

use_recipes: false
steps: 153_600
num_envs: 8
compile: true
algo:
  components: [rnd]
  minibatch_size: 256
  epochs: 4
  lr: 1e-3
