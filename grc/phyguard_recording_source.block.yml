id: phyguard_recording_source
label: Recording Source
category: '[PhyGuard]'
flags: [python, throttle]

parameters:
- {id: path, label: File, dtype: file_open}
- {id: samp_rate, label: Sample Rate, dtype: real, default: '0', hide: "${ 'none' if samp_rate else 'part' }"}
- id: sample_format
  label: Format
  dtype: enum
  default: "''"
  options: ["''", "'cf32'", "'cs16'", "'cs8'", "'cu8'", "'cu16'", "'cs32'", "'cf64'", "'cs16be'", "'cf32be'"]
  option_labels: [From the file, cf32, cs16, cs8, cu8, cu16, cs32, cf64, cs16be, cf32be]
  hide: part
- {id: center_freq, label: Centre Frequency, dtype: real, default: '0', hide: part}
- {id: channels, label: Channels, dtype: int, default: '1', hide: part}
- {id: channel, label: Only Channel, dtype: int, default: '-1', hide: part}
- {id: paced, label: Paced, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No']}
- {id: repeat, label: Repeat, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No']}
- {id: duration_s, label: Duration (s), dtype: real, default: '0', hide: part}
- {id: start_time, label: Start Time (UTC), dtype: string, default: '', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

outputs:
- {domain: stream, dtype: complex, multiplicity: '${ channels if channel < 0 else 1 }'}

asserts:
- ${ channels >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.recording_source(${path}, samp_rate=${samp_rate}, sample_format=${sample_format},
        center_freq=${center_freq}, channels=${channels}, paced=${paced}, repeat=${repeat},
        duration_s=${duration_s}, start_time=${start_time}, on_error=${on_error}, channel=${channel})

documentation: |-
  Replays a recording with the tags of a USRP Source: rx_time, rx_rate and rx_freq.
  It reads SigMF, WAV, SDRangel's .sdriq, File Meta Sink, .npy, .mat or raw IQ, from a file or a pipe.

  Output: complex samples, one port for each channel. Full scale is 1.

  Sample Rate, Format, Centre Frequency: needed only if neither the file nor its name states them.
  Only Channel: the one channel to play, from 0; -1 for all.
  Paced: deliver samples in real time; the chain then treats them as live.
  Repeat: start again at the end; time runs on.
  Duration: stop after this long; 0 for no limit.
  Start Time: the UTC of the first sample in ISO 8601, to line a raw file up with a KPI log.

file_format: 1
