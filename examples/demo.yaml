# A short ISAO-BITCA search. `make demo` simulates its data first.
description: "Demo on SIMULATED KVLCC2 zigzags: these are not measurements."
data:
  train: [data/simulated/*_15_05.parquet, data/simulated/*_25_05.parquet, data/simulated/*_35_05.parquet]
  validation: [data/simulated/*_20_05.parquet]
  test: [data/simulated/*_30_05.parquet]
  derive: {speed: {magnitude: [u, v]}}
  time: t
  targets: [heading, yaw_rate, roll, speed]
  controls: [rudder]
  angles: {heading: degrees}
  units: {yaw_rate: deg/s, roll: deg, speed: m/s}
  window: 10
  horizon: 1s
model:
  name: bitca
  epochs: 8
space:
  kernel_size: {int: [2, 4]}
  filters: {int: [12, 40]}
  attention_dim: {int: [12, 40]}
  lstm_units: {int: [12, 40]}
  learning_rate: {float: [1e-3, 2e-2], log: true}
search:
  algorithm: isao
  population: 4
  trials: 20
  time_limit: 60
