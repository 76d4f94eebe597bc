# Swing a hanging pendulum up, with a motor too weak to lift it.
version: 1
model: pendulum_tanh_8.json
x0: [0, 0]
reference: [3.141592653589793, 0]
horizon: 60
Jx: [10, 1]
Ju: [0.1]
u_min: [-5]
u_max: [5]
