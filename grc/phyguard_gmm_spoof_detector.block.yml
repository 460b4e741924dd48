id: phyguard_gmm_spoof_detector
label: GMM Spoof Detector
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open}
- {id: antennas, label: Antennas, dtype: int, default: '2'}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '52'}
- {id: output, label: Verdict Log, dtype: file_save, default: ''}
- {id: sensor, label: Sensor Name, dtype: string, default: '', hide: part}
- {id: more_models, label: More Models, dtype: raw, default: '[]', hide: part}
- {id: state, label: State File, dtype: file_save, default: '', hide: part}
- {id: trust, label: Trust, dtype: bool, default: 'False', hide: part}
- {id: traces, label: Traces, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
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

outputs:
- {label: angle, domain: stream, dtype: float, hide: '${ not traces }'}
- {label: rss, domain: stream, dtype: float, hide: '${ not traces }'}
- {label: spoofed, domain: stream, dtype: float, hide: '${ not traces }'}
- {domain: message, id: verdicts, optional: true}
- {domain: message, id: health, optional: true}
- {domain: message, id: verdicts_json, optional: true}

asserts:
- ${ antennas >= 1 and subcarriers >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.gmm_spoof_detector(model=${model}, output=${output}, sensor=${sensor}, traces=${traces},
        keeps_phase=${keeps_phase}, antennas=${antennas}, subcarriers=${subcarriers},
        on_error=${on_error}, more_models=${more_models}, state=${state})
  callbacks:
  - set_trust(${trust})

documentation: |-
  Decides whether each snapshot comes from the legitimate transmitter, and if not, why.

  Input: vectors of antennas x subcarriers. Without a CSI Calibration block it applies the model's calibration.
  Output verdicts: a dict for each snapshot, with spoofed, reason, score, aoa_deg, rss_db and position.
  Output verdicts_json: the same, as a PDU that holds a line of JSON. Use it for PhyGuard's own blocks, since
  GNU Radio never frees the strings of a dict.
  Output health: problems such as lost phase, or a transmitter that is unverified.

  Model: from phyguard csi train; builtin:room for the Room Source.
  More Models: a list of files, for further transmitters. Give the source all their addresses, with commas.
  State File: keeps what is learned while running across a restart.
  Verdict Log: JSON Lines to append to; - for standard output.
  Trust: when it turns true, the transmitter that is heard becomes the trusted one. Tie it to a push button.
  Traces: adds float outputs for stock plots; connect all three. A missing value is 0.

file_format: 1
