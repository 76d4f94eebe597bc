# The supply rate -dy² + 2 dy du + 900 du², in the units of tank.csv.
Q: [[-1]]
S: [[1]]
R: [[900]]
