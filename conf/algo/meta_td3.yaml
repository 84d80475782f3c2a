# Implicit MAML over TD3, on a family of tasks.
name: meta_td3
