# The ISAO-BITCA paper's comparison of networks, 1 to 10 steps ahead, with its fitness.
# For its test on unseen manoeuvres: seatune evaluate RUN $SEATUNE_DATA/kvlcc2_hsva/*_10_10_*.dat --model lstm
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
  controls: [rudder]
  angles: {heading: degrees}
  units: {yaw_rate: deg/s, roll: deg, speed: m/s}
  window: 10
  horizon: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
model:
  name: [bitca, bitcn, tcn_am, lstm, {name: mlp, label: bp}]
  base: last
  epochs: 6
space:
  filters: {int: [16, 48], log: true}
  attention_dim: {int: [16, 48], log: true}
  lstm_units: {int: [16, 48], log: true}
  units: {int: [16, 128], log: true}
  learning_rate: {float: [1e-3, 1e-2], log: true}
search:
  algorithm: isao
  population: 3
  trials: 10
  metric: train_validation
