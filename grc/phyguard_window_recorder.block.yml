id: phyguard_window_recorder
label: Window Recorder
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: path, label: Dataset Folder, dtype: string, default: dataset}
- {id: label, label: Label, dtype: string, default: ''}
- {id: schedule, label: Schedule, dtype: file_open, default: ''}
- {id: unlisted, label: Unlisted Time, dtype: string, default: benign, hide: "${ 'part' if schedule else 'all' }"}
- {id: sensor, label: Sensor Name, dtype: string, default: '', hide: part}
- {id: site, label: Site Profile, dtype: file_open, default: '', hide: part}
- {id: quota_gb, label: Quota (GB), dtype: real, default: '20'}
- {id: keep_benign, label: Benign Share Kept, dtype: real, default: '1.0', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: byte, vlen: 1130496}
- {domain: message, id: label, optional: true}

outputs:
- {domain: message, id: health, optional: true}

asserts:
- ${ quota_gb > 0 }
- ${ 0 < keep_benign <= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.window_recorder(path=${path}, label=${label}, schedule=${schedule}, unlisted=${unlisted},
        sensor=${sensor}, site=${site}, quota_gb=${quota_gb}, keep_benign=${keep_benign},
        on_error=${on_error})
  callbacks:
  - set_label(${label})

documentation: |-
  Appends labelled windows, with their KPIs and radio settings, to a dataset for phyguard train.

  Input: windows from the Window Synchronizer.
  Input label: a label that holds from now on, or a dict with label, optionally time (UTC or seconds of the
  stream) and any notes, such as the jammer's gain. A detector's verdicts are refused.
  Output health: a dict when the quota is reached or the disk is full. Recording then stops, and the rest
  of the flowgraph runs on.

  Dataset Folder: new, or one to add to.
  Label: of every window, until it is changed or a message comes. Empty waits for a message.
  Schedule: instead of a label, a CSV file of start, end and label, or an annotated SigMF recording.
  Unlisted Time: the label between the schedule's entries; empty leaves that time out.
  Sensor Name: stored with each window. Live, it defaults to the host's name.
  Site Profile: a file from phyguard site, stored with the windows.
  Quota: the most that the folder may hold. An hour takes about 0.9 GB.
  Benign Share Kept: 0.1 keeps every tenth benign window.

file_format: 1
