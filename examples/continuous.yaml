# Searchers on shifted and rotated functions at a tuning budget. It needs the `problems` and `optuna` extras.
compare:
  algorithms: [guided, tpe, gp, cmaes, isao, pso, ga, random]
  problems:
    - {cec2017: [1, 4, 5, 11, 21], dimension: 10}
  trials: 80
  repeats: 20
