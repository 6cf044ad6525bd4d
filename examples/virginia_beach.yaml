# The next AIS report of ships that the model has never seen. Ships are dealt whole to the splits.
description: AIS reports off Virginia Beach, from the US Coast Guard through MarineCadastre.
data:
  files: ${SEATUNE_DATA}/ais/virginia_beach.csv
  time: BaseDateTime
  series: MMSI
  position: [LON, LAT]
  horizon: 1               # or a duration: 5min, 15min
model:
  name: mlp
search:
  trials: 12
