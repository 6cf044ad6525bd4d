# The ISAO-BITCA paper's recipe as printed. Its 210 trials of 100 epochs need a cluster or most of a day.
# The paper gives no population size and no dropout rate: 10 and 0 are ours.
description: KVLCC2 zigzags measured by HSVA for SIMMAN 2008.
data:
  train:
    - ${SEATUNE_DATA}/kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_15_05.dat
    - ${SEATUNE_DATA}/kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_25_05.dat
    - ${SEATUNE_DATA}/kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_35_05.dat
  validation:
    - ${SEATUNE_DATA}/kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_20_05.dat
  test:
    - ${SEATUNE_DATA}/kvlcc2_hsva/HSVA_CPMC_KVLCC2_Z_30_05.dat
  columns: [t, x, y, heading, u, v, yaw_rate, roll, rudder, rps, thrust, torque]
  derive: {speed: {magnitude: [u, v]}}
  time: t
  targets: [heading, yaw_rate, roll, speed]
  covariates: [rudder]     # the paper reads the rudder up to now, not ahead, and heading as a plain number
  window: 10
  horizon: 1
model:
  name: bitca
  base: none
  scaling: standard
  blocks: 2
  epochs: 100
  batch_size: 256
  learning_rate: 0.001
  decay: none
  keep: last
  precision: float32
space:
  kernel_size: {int: [3, 6]}
  filters: {int: [32, 128]}
  attention_dim: {int: [32, 128]}
  lstm_units: {int: [32, 128]}
search:
  algorithm: isao
  schedule: generational
  population: 10
  trials: 210              # 20 iterations, the first of them twice the size
  prune: false
  metric: train_validation
