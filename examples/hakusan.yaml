# The RBF paper's forecast of roll, 1 to 7 s ahead at once, with BP as its rival and the history length searched.
# The paper has the plain networks on denoised inputs: --set model.base=none --set model.denoise=db4
description: Roll of a ship in the Pacific, measured by K. Ohtsu, Tokyo University of Marine Science and Technology.
data:
  files: ${SEATUNE_DATA}/waves/HAKUSAN.txt.gz
  targets: [Rolling]
  covariates: [YawRate, Pitching, Rudder]
  horizon: [1, 2, 3, 4, 5, 6, 7]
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
