id: phyguard_window_synchronizer
label: Window Synchronizer
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: window_s, label: Window (s), dtype: real, default: '0.5'}
- {id: hop_s, label: Hop (s), dtype: real, default: '0', hide: "${ 'none' if hop_s else 'part' }"}
- {id: kpi_steps, label: KPI Steps, dtype: int, default: '32', hide: part}
- id: pooling
  label: KPI Pooling
  dtype: enum
  default: "'average'"
  options: ["'average'", "'stride'"]
  option_labels: [Average, Stride]
  hide: part
- {id: kpi_hold_s, label: KPI Hold (s), dtype: real, default: '2.0', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, label: rows, dtype: byte, vlen: 13312}

outputs:
- {domain: stream, label: windows, dtype: byte, vlen: 1130496}

asserts:
- ${ window_s > 0 }
- ${ hop_s == 0 or hop_s >= 0.05 }
- ${ 1 <= kpi_steps <= 256 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.window_synchronizer(window_s=${window_s}, hop_s=${hop_s}, kpi_steps=${kpi_steps},
        pooling=${pooling}, kpi_hold_s=${kpi_hold_s}, on_error=${on_error})

documentation: |-
  Cuts rows into windows, and resamples the KPIs of the same time to go with each. Gaps are masked.

  Input rows: from the KPI Tagger, or straight from the Waterfall.
  Output windows: for the FedJam Classifier and the Window Recorder.

  Window: must be the length that the model was trained on; 0.5 s for the default model.
  Hop: from one window's start to the next, 0.05 s to a day; 0 for the window's length.
  KPI Steps: how many values of each KPI a window holds.
  KPI Pooling: a step is the average over its time, or the value at one instant.
  KPI Hold: how long a KPI's last value is held before it counts as missing.

file_format: 1
