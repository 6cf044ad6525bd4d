# SS-ILER-TCN as its paper has it. First: seatune data simulate sea --seconds 1200 --seed 100 --out examples/data/simulated
# The available text has lost the values under `space`. Those in `data` and `stream` are what `seatune search` chose.
description: "Roll of a frigate-like hull in a SIMULATED sea: these are not measurements."
data:
  files: data/simulated/simulated_sea_5.parquet
  split: [0.9, 0.1]
  time: t
  targets: [roll]
  window: 100
  horizon: 10
model:
  name: tcn
  base: none
  scaling: maxabs
  kernel_size: 5
  filters: 64
  dilations: [1, 5, 25, 125, 150]
  epochs: 30
  learning_rate: 0.001
  decay: none
stream:
  segment: 600
  samples: 300
  replay: {interval: 5, stages: 4, policy: fifo}
  time_limit: 7.5
space:
  window: {choice: [25, 50, 100, 150]}
  segment: {choice: [300, 450, 600]}
  samples: {choice: [100, 200, 300]}
  replay.interval: {int: [2, 6]}
  replay.stages: {int: [1, 4]}
search:
  trials: 20
