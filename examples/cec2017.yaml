# Table 1 of the ISAO-BITCA paper. It needs the `problems` extra.
compare:
  algorithms: [isao, sao, woa]
  problems:
    - {cec2017: [1, 4, 5, 6, 17, 18, 19, 28, 29, 30], dimension: 30}
  trials: 25000
  population: 50
  repeats: 30
