# Searchers on recorded hyperparameter tables. It needs the `problems` and `optuna` extras.
# None of these eight tables had a part in the design of `guided`.
compare:
  algorithms: [guided, tpe, gp, cmaes, isao, pso, ga, random]
  problems:
    - table: [blood_transfusion, credit_g, phoneme, vehicle]
    - table: [parkinsons_telemonitoring, slice_localization]
    - table: [cifar100, imagenet]
  trials: 80
  repeats: 20
