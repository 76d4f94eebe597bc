# One head of self-attention with a residual connection, on 2 tokens of 2 features.
X:  [[0.4, -0.2], [-0.3, 0.6]]
H:  1
WQ: [[[0.5, 0.1], [-0.2, 0.4]]]
WK: [[[0.3, -0.4], [0.6, 0.2]]]
WV: [[[0.4, 0.0], [0.1, -0.5]]]
WO: [[[0.6, 0.2], [-0.3, 0.5]]]
eps: 0.5
