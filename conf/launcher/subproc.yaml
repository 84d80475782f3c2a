# One learner, with its envs in launcher.num_cpu worker processes.
name: subproc
