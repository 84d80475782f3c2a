# Later layers win: the schema's defaults, these three groups, the recipe for the env's family, the
# recipe for the env, +experiment=NAME, and the command line. docs/config.md lists every key.
defaults:
  - _self_
  - algo: ppo
  - env: cartpole
  - launcher: mpi

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}_${hydra:runtime.choices.algo}_${hydra:runtime.choices.env}_${unique:}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S}_sweep_${unique:}
    subdir: ${hydra.job.num}
