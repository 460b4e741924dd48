id: phyguard_csi_estimator
label: CSI Estimator
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: center_freq, label: Centre Frequency, dtype: real, default: '2.437e9'}
- {id: gain_db, label: Radio's Gain (dB), dtype: raw, default: None}
- {id: channels, label: Channels, dtype: int, default: '2'}
- {id: address, label: Transmitter Address, dtype: string, default: ''}
- {id: spacing_m, label: Antenna Spacing (m), dtype: real, default: '0', hide: part}
- {id: antenna_positions, label: Antenna Positions (m), dtype: raw, default: '()', hide: part}
- {id: preamble, label: Own Preamble, dtype: raw, default: '()', hide: part}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '52', hide: part}
- {id: live, label: Live, dtype: enum, default: None, options: [None, 'True', 'False'], option_labels: [Find out, 'Yes', 'No'], hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex, multiplicity: '${ channels }'}

outputs:
- {domain: stream, dtype: complex, vlen: '${ channels * subcarriers }'}
- {domain: message, id: health, optional: true}

asserts:
- ${ channels >= 1 and subcarriers >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.csi_estimator(samp_rate=${samp_rate}, center_freq=${center_freq}, channels=${channels},
        address=${address}, preamble=${preamble}, spacing_m=${spacing_m},
        antenna_positions=${antenna_positions}, gain_db=${gain_db}, subcarriers=${subcarriers},
        live=${live}, on_error=${on_error})
  callbacks:
  - set_address(${address})
  - set_center_freq(${center_freq})
  - set_gain_db(${gain_db})

documentation: |-
  Finds frames on coherent channels and measures the channel of one transmitter.

  Input: complex samples, one port for each antenna. 802.11 needs 20 MS/s or more, and more is resampled.
  Output: a vector of channels x subcarriers for each frame, tagged with its time and the radio's settings.
  Output health: says when the transmitter falls silent, and which stations are heard; and when snapshots are shed.

  Centre Frequency, Radio's Gain: use the radio's own variables, so that the chain learns of a change.
  Transmitter Address: the 802.11 station to follow; empty for the first one heard, any for every frame.
  Antenna Spacing: of a line along +x; 0 for half a wavelength. Antenna Positions: a list of (x, y, z) instead.
  Own Preamble: a sequence of complex samples to seek in place of 802.11's.
  Subcarriers: 52 for 802.11. With your own preamble, an error at start gives the right number.
  Live: the radio is never stalled, so snapshots are dropped and counted when the chain is behind. A replay loses none.

file_format: 1
