id: phyguard_csi_recorder
label: CSI Recorder
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: path, label: File, dtype: file_save}
- {id: antennas, label: Antennas, dtype: int, default: '2'}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '52'}
- {id: position, label: Position (m), dtype: raw, default: '()'}
- {id: count, label: Snapshots per Position, dtype: int, default: '0'}
- {id: force, label: Replace Other Files, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex, vlen: '${ antennas * subcarriers }'}

asserts:
- ${ antennas >= 1 and subcarriers >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.csi_recorder(path=${path}, antennas=${antennas}, subcarriers=${subcarriers},
        position=${position}, count=${count}, on_error=${on_error}, force=${force})
  callbacks:
  - set_position(${position})

documentation: |-
  Saves snapshots as an .npz for phyguard csi calibrate and phyguard csi train. It replaces the file
  when the flowgraph stops. Until then they go to FILE.partial, which every csi command reads after a crash.

  Input: snapshots from a CSI Estimator or a source, before calibration.

  Position: the transmitter's (x, y, z), for a survey. Change it while running to survey the next place.
  Snapshots per Position: wait for a new position after this many; 0 for no limit.

file_format: 1
