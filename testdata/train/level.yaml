# Steer the output of a model learned from tank.csv to a level.
model: tank.json
output_reference: [4]
horizon: 30
Jy: [10]
Ju: [0.01]
u_min: [0.2]
u_max: [0.9]
