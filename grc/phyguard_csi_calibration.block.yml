id: phyguard_csi_calibration
label: CSI Calibration
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: calibration, label: Calibration or Model, dtype: file_open}
- {id: antennas, label: Antennas, dtype: int, default: '2'}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '52'}
- {id: recalibrate, label: Recalibrate, dtype: bool, default: 'False'}
- {id: bearing_deg, label: Bearing (deg), dtype: raw, default: '0'}
- {id: keeps_phase, label: Keeps Phase on Restart, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex, vlen: '${ antennas * subcarriers }'}
- {domain: message, id: command, optional: true}

outputs:
- {domain: stream, dtype: complex, vlen: '${ antennas * subcarriers }'}
- {domain: message, id: health, optional: true}

asserts:
- ${ antennas >= 1 and subcarriers >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.csi_calibration(calibration=${calibration}, recalibrate=${recalibrate},
        bearing_deg=${bearing_deg}, keeps_phase=${keeps_phase}, antennas=${antennas},
        subcarriers=${subcarriers}, on_error=${on_error})
  callbacks:
  - set_calibration(${calibration})
  - set_bearing_deg(${bearing_deg})
  - set_recalibrate(${recalibrate})

documentation: |-
  Removes each antenna's phase, gain, time offset and IQ imbalance.

  After a retune, gain change or restart it says so on health, and the detector goes on without phase until
  a fresh calibration. No retraining is needed.

  Input and output: vectors of antennas x subcarriers.
  Input command: a dict with file, bearing_deg or splitter.

  Calibration or Model: from phyguard csi calibrate or csi train; builtin:room for the Room Source.
  Recalibrate: when it turns true, renew the phases from the next 50 snapshots. Tie it to a push button.
  Bearing: where the legitimate transmitter stands during recalibration; None for a splitter.
  Keeps Phase on Restart: the receiver comes back to the same phases at the same settings.

file_format: 1
