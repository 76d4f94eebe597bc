# Bring a leaning pendulum upright.
version: 1
model: pendulum_tanh_8.json
x0: [2.7, 0]
reference: [3.141592653589793, 0]
horizon: 20
Jx: [10, 1]
Ju: [0.1]
u_min: [-5]
u_max: [5]
