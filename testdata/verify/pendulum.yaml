# An inverted pendulum, θ'' = 9.81 sin θ - 0.5 θ' + u, by Euler steps of 0.02 s.
# With q = θ - sin θ it is linear in x = (θ, θ'), u and q.
A:  [[1, 0.02], [0.1962, 0.99]]
Bu: [[0], [0.02]]
Bq: [[0], [-0.1962]]
theta_bound: 0.8
umax: 8

# The controller has four tanh neurons.
activation: tanh
W:
  - [[1.0, 0.2], [0.6, 0.3], [-0.8, -0.1], [0.3, 0.25]]
  - [[-9, -7, 6, -5]]
