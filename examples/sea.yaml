# Online learning while the sea changes. First: seatune data simulate sea --states 4,6 --out examples/data/simulated
# `seatune stream` runs it, and `seatune search` tunes its learner.
description: "Roll of a frigate-like hull in a SIMULATED sea: these are not measurements."
data:
  files: data/simulated/simulated_sea_4_6.parquet
  time: t
  targets: [roll]
  window: 100
  units: {roll: deg}
  horizon: 10
model:
  name: tcn
stream:
  segment: 300
search:
  trials: 20
