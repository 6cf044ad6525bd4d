# The ISAO-BITCA paper's comparison of optimizers on BITCA, with `guided` added.
# Every repeat is a whole search without pruning, so this wants a cluster.
compare:
  algorithms: [guided, isao, sao, pso, ga]
  problems: [{spec: kvlcc2.yaml}]
  trials: 60
  population: 10
  repeats: 5
