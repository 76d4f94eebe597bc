# A lightly damped oscillator in feedback with two ReLUs.
activation: relu
A:  [[0.8, 0.3], [-0.3, 0.7]]
B1: [[-0.2, 0.1], [0.1, -0.3]]
B2: [[0], [1]]
C1: [[1, -0.5], [0.6, 1]]
C2: [[1, 0]]
