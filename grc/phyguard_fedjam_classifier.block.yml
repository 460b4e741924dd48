id: phyguard_fedjam_classifier
label: FedJam Classifier
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open, default: ''}
- {id: site, label: Site Profile, dtype: file_open, default: ''}
- {id: background, label: Learn Background, dtype: bool, default: 'True', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- {id: keep_background, label: Background Folder, dtype: string, default: '', hide: "${ 'none' if keep_background else 'part' }"}
- {id: save_as, label: Save Profile As, dtype: file_save, default: '', hide: "${ 'none' if save_as else 'part' }"}
- {id: link_offset_hz, label: Link Offset, dtype: real, default: '0', hide: "${ 'none' if link_bandwidth_hz else 'part' }"}
- {id: link_bandwidth_hz, label: Link Bandwidth, dtype: real, default: '0', hide: "${ 'none' if link_bandwidth_hz else 'part' }"}
- {id: output, label: Verdict Log, dtype: file_save, default: ''}
- {id: store, label: Model Store, dtype: string, default: '', hide: "${ 'none' if store else 'part' }"}
- {id: store_key, label: Pinned Key, dtype: file_open, default: '', hide: "${ 'part' if store else 'all' }"}
- {id: sensor, label: Sensor Name, dtype: string, default: '', hide: part}
- id: provider
  label: Provider
  dtype: enum
  default: "'auto'"
  options: ["'auto'", "'tensorrt'", "'cuda'", "'cpu'"]
  option_labels: [The fastest that works, TensorRT, CUDA, CPU]
  hide: part
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: byte, vlen: 1130496}
- {domain: message, id: command, optional: true}

outputs:
- {domain: message, id: verdicts, optional: true}
- {domain: message, id: health, optional: true}
- {domain: message, id: verdicts_json, optional: true}
- {domain: message, id: alerts, optional: true}

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.fedjam_classifier(model=${model}, site=${site}, output=${output}, sensor=${sensor},
        provider=${provider}, store=${store}, store_key=${store_key}, on_error=${on_error},
        background=${background}, keep_background=${keep_background}, save_as=${save_as},
        link_offset_hz=${link_offset_hz}, link_bandwidth_hz=${link_bandwidth_hz})
  callbacks:
  - set_link(${link_offset_hz}, ${link_bandwidth_hz})

documentation: |-
  Judges each window: benign, a kind of jammer, unknown or no_data.

  Input: windows from the Window Synchronizer.
  Input command: accept learns whatever is on the air during the next second as normal. save writes the
  background as a site profile. A pair named link_offset_hz or link_bandwidth_hz sets that.
  Output verdicts: a dict for each window, with its label, confidence, model and the jammer's measurements.
  Output verdicts_json: the same, as a PDU that holds a line of JSON. Use it for PhyGuard's own blocks, since
  GNU Radio never frees the strings of a dict.
  Output health: a dict when one of the sensor's own problems begins or ends.
  Output alerts: a verdict on the short stretch after a sudden change, for the Event Tracker.

  Model: an ONNX file from phyguard train; empty for the one that is shipped.
  Site Profile: a file from phyguard site. The learned background starts from it, and what it holds is benign.
  Learn Background: learn the spectrum and the KPI baseline while running. With No, each window is judged alone.
  Background Folder: keeps what is learned across restarts.
  Save Profile As: the file that the command save writes.
  Link Offset, Link Bandwidth: where your own link is, in Hz from the centre, and how wide; a bandwidth of 0
  for unknown. The detector then follows its hops with no alarm. Use the variable that tunes it.
  Verdict Log: JSON Lines to append verdicts to; - for standard output.
  Model Store: a fleet node's folder. Each signed release that arrives there takes over between two
  windows, and the last good one loads at the start. Until there is one, Model runs.
  Pinned Key: the public key that releases must be signed with; empty for signing.pub in the node's folder.
  Sensor Name: names this sensor in verdicts. Live, it defaults to the host's name.
  Provider: what runs the model.

file_format: 1
