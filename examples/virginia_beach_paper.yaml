# The SSA-MLSSVR paper's four pairings of searcher and model, with three-fold cross-validation over ships.
# The paper gives each 1,500 trials (100 salps, 15 iterations): --set search.trials=1500 --set search.population=100
description: AIS reports off Virginia Beach, from the US Coast Guard through MarineCadastre.
data:
  files: ${SEATUNE_DATA}/ais/virginia_beach.csv
  time: BaseDateTime
  series: MMSI
  position: [LON, LAT]
  window: 3
model:
  name:
    - {name: mlssvr, algorithm: issa, label: SSA-MLSSVR}
    - {name: lssvr, algorithm: issa, label: SSA-LSSVR}
    - {name: svr, algorithm: pso, label: PSO-SVR}
    - {name: mlssvr, algorithm: grid, label: grid-MLSSVR}
  centres: 300
search:
  trials: 27
  population: 6
  folds: 3
