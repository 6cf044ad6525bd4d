# Identifies the ship: the model is chosen by how well it runs for a minute on its own output and the rudder.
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
model:
  name: lssvr
search:
  metric: free_run
  rollout: 60s
  folds: 4                 # each manoeuvre is held out in turn, so the model must carry over to other rudder angles
  prune: false
  trials: 200
  time_limit: 560
