"""Implicit MAML over TD3."""
