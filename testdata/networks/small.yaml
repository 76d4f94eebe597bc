# LipSDP gives 1.4611 for this network, and the complete class the true 1.4004.
activation: relu
W:
  - [[1.2, -1.1], [-0.4, 0.8]]
  - [[-0.5, -1.5], [0.7, -0.2]]
