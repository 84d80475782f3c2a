# launcher.num_cpu MPI ranks, each a whole learner with its share of the envs. One needs no MPI.
name: mpi
