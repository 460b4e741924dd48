id: phyguard_waterfall
label: Waterfall
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: fft_size, label: FFT Size, dtype: int, default: '0', options: ['0', '256', '512', '1024'], option_labels: [Auto, '256', '512', '1024'], hide: part}
- {id: center_freq, label: Centre Frequency, dtype: real, default: '0', hide: "${ 'none' if center_freq else 'part' }"}
- {id: gain_db, label: Gain (dB), dtype: raw, default: None, hide: "${ 'part' if gain_db is None else 'none' }"}
- {id: dc_offset_hz, label: LO Offset, dtype: real, default: '0'}
- id: override_tags
  label: Override Tags
  dtype: bool
  default: 'False'
  options: ['True', 'False']
  option_labels: ['Yes', 'No']
  hide: ${ 'none' if override_tags else 'part' }
- {id: full_scale, label: Full Scale, dtype: real, default: '1.0', hide: part}
- id: live
  label: Timing
  dtype: enum
  default: None
  options: [None, 'True', 'False']
  option_labels: [Auto, Live, Replay]
  hide: part
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: complex}

outputs:
- {domain: stream, label: rows, dtype: byte, vlen: 13312}

asserts:
- ${ 32e3 <= samp_rate <= 250e6 }
- ${ fft_size in (0, 256, 512, 1024) }
- ${ full_scale > 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.waterfall(samp_rate=${samp_rate}, fft_size=${fft_size}, center_freq=${center_freq},
        gain_db=${gain_db}, dc_offset_hz=${dc_offset_hz}, override_tags=${override_tags},
        full_scale=${full_scale}, live=${live}, on_error=${on_error})
  callbacks:
  - set_center_freq(${center_freq})
  - set_gain_db(${gain_db})

documentation: |-
  Turns IQ into spectrogram rows of 2 ms. Every sample counts: no frame is skipped.

  Input: complex samples at 32 kS/s to 250 MS/s. It follows the tags rx_time, rx_rate and rx_freq.
  Output rows: each row's mean power and spectral kurtosis, for the KPI Tagger or the Window Synchronizer.

  Sample Rate: of the input. A first rx_rate tag that contradicts it is an error.
  FFT Size: Auto is what phyguard site uses: 1024 from 10 MS/s, 512 from 5 MS/s, 256 below that.
  Below 0.5 MS/s it is always 256, and frames overlap.
  Centre Frequency: the radio's, until a tag says otherwise; 0 if unknown.
  Gain: the radio's; None if unknown. Verdicts carry it, and a site profile is checked against it.
  LO Offset: where the radio's DC line lies, in Hz from the centre. Give the offset of the tune request.
  Override Tags: Sample Rate and Centre Frequency win over the tags. Set it behind a decimating filter.
  Full Scale: the value of I or Q at which the radio's converter clips.
  Timing: live, a slow block drops windows rather than stall the radio; on replay, every window is judged.
  With Auto, a stream that arrives in real time is live. The first window decides, for the whole run, whether
  verdicts carry the host's name and clock.

file_format: 1
