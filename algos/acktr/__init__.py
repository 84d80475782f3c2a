"""Actor-critic with a Kronecker-factored trust region."""
