# A doubly hyperdominant multiplier on [v; w] for two ReLUs. It is valid as it
# stands, and not with "incremental: true".
activation: relu
M: [[ 0,  0,  1, -1],
    [ 0,  0, -1,  1],
    [ 1, -1, -2,  2],
    [-1,  1,  2, -2]]
