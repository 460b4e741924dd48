id: phyguard_spoof_detector
label: Spoof Detector
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open}
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: center_freq, label: Centre Frequency, dtype: real, default: '0', hide: "${ 'none' if samp_rate else 'all' }"}
- {id: gain_db, label: Gain (dB), dtype: raw, default: None, hide: "${ 'part' if samp_rate else 'all' }"}
- {id: address, label: Transmitter Address, dtype: string, default: '', hide: "${ 'none' if samp_rate else 'all' }"}
- {id: preamble, label: Own Preamble, dtype: raw, default: '()', hide: "${ 'part' if samp_rate else 'all' }"}
- {id: antennas, label: Antennas, dtype: int, default: '2'}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '52', hide: "${ 'all' if samp_rate else 'none' }"}
- {id: trust, label: Trust Button, dtype: bool, default: 'False', hide: part}
- {id: recalibrate, label: Recalibrate Button, dtype: bool, default: 'False', hide: part}
- {id: bearing_deg, label: Bearing (deg), dtype: raw, default: '0', hide: part}
- {id: output, label: Verdict Log, dtype: file_save, default: '', hide: "${ 'none' if output else 'part' }"}
- {id: events, label: Event Log, dtype: file_save, default: '', hide: "${ 'none' if events else 'part' }"}
- {id: sensor, label: Sensor Name, dtype: string, default: '', hide: part}
- {id: calibration, label: Calibration, dtype: file_open, default: '', hide: "${ 'none' if calibration else 'part' }"}
- {id: more_models, label: More Models, dtype: raw, default: '[]', hide: part}
- {id: state, label: State File, dtype: file_save, default: '', hide: part}
- {id: keeps_phase, label: Keeps Phase on Restart, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex, vlen: '${ 1 if samp_rate else antennas * subcarriers }', multiplicity: '${ antennas if samp_rate else 1 }'}
- {domain: message, id: command, optional: true}

outputs:
- {domain: message, id: spoofed, optional: true}
- {domain: message, id: verdicts, optional: true}
- {domain: message, id: events, optional: true}
- {domain: message, id: verdicts_json, optional: true}
- {domain: message, id: events_json, optional: true}
- {domain: message, id: health, optional: true}

asserts:
- ${ antennas >= 1 and subcarriers >= 1 and samp_rate >= 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.spoof_detector(model=${model}, samp_rate=${samp_rate}, center_freq=${center_freq},
        gain_db=${gain_db}, address=${address}, preamble=${preamble}, antennas=${antennas},
        subcarriers=${subcarriers}, output=${output}, events=${events}, sensor=${sensor},
        calibration=${calibration}, bearing_deg=${bearing_deg}, keeps_phase=${keeps_phase},
        more_models=${more_models}, state=${state}, on_error=${on_error})
  callbacks:
  - set_center_freq(${center_freq})
  - set_gain_db(${gain_db})
  - set_trust(${trust})
  - set_recalibrate(${recalibrate})

documentation: |-
  The whole spoofing chain in one block. It takes a radio's coherent channels, or CSI.

  Input: complex samples, one port for each antenna. With a Sample Rate of 0, vectors of antennas x subcarriers.
  Input command: trust or recalibrate, which do what the buttons do.
  Output spoofed: a pair for Message Pair to Var. It is True from an event's start to its end.
  Output verdicts, events: dicts, for Message Debug, ZMQ message sinks and your own blocks.
  Output verdicts_json, events_json: PDUs that hold a line of JSON, for PDU blocks and PhyGuard's own.
  Output health: a dict when one of the sensor's own problems begins or ends.

  Model: from phyguard csi train; builtin:room for the Room Source.
  Centre Frequency, Gain: use the radio's own variables. A frequency of 0 is the model's.
  Trust Button: when it turns true, the transmitter that is heard becomes the trusted one.
  Recalibrate Button: when it turns true, the phases are renewed from a transmitter at Bearing.
  Verdict Log, Event Log: JSON Lines to append to; - for standard output.

  The other parameters are those of the CSI Estimator, CSI Calibration and GMM Spoof Detector.

file_format: 1
