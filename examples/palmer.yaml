# The RBF paper's forecast of coupled heave and pitch, as hakusan.yaml has it for roll.
description: Motion of RV Nathaniel B. Palmer, from the OpenRVDAS project.
data:
  files: ${SEATUNE_DATA}/waves/palmer.csv
  time: time
  targets: [heave, pitch]
  covariates: [roll]
  units: {heave: m, pitch: deg}
  horizon: [1s, 2s, 3s, 4s, 5s, 6s, 7s]
model:
  name: [rbf, mlp]
  epochs: 30
space:
  window: {int: [10, 40]}
  centres: {int: [20, 300], log: true}
  spread: {float: [0.3, 20], log: true}
  ridge: {float: [1e-8, 10], log: true}
  units: {int: [16, 128], log: true}
  learning_rate: {float: [5e-4, 2e-2], log: true}
search:
  trials: 40
