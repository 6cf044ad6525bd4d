# The ISAO-BITCA paper's search, with seatune's default model settings and space.
# It reads HSVA's files as published; docs/examples.md says where to get them.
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
  horizon: 1
model:
  name: bitca
search:
  algorithm: isao
  population: 6
  trials: 20
  time_limit: 275
