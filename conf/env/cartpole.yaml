# Balance a pole on a cart. Solved at 475.
id: CartPole-v1
