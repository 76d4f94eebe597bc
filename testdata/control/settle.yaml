# Let a raised pendulum down gently. With a ReLU model and the 1-norm,
# the linear relaxation is a linear program.
version: 1
model: pendulum_relu_8.json
x0: [1, 0]
reference: [0, 0]
horizon: 15
norm: 1
Jx: [10, 1]
Jf: [30, 3]
Ju: [0.1]
u_min: [-5]
u_max: [5]
x_min: [null, -2]
x_soft: 50
du_min: [-3]
du_max: [3]
u_previous: [2]
