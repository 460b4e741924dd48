id: phyguard_fedjam_classifier
label: FedJam Classifier
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: model, label: Model, dtype: file_open, default: ''}
- {id: site, label: Site Profile, dtype: file_open, default: ''}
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
- {domain: stream, dtype: byte, vlen: 573440}

outputs:
- {domain: message, id: verdicts, optional: true}
- {domain: message, id: health, optional: true}
- {domain: message, id: verdicts_json, optional: true}
- {domain: message, id: alerts, optional: true}

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.fedjam_classifier(model=${model}, site=${site}, output=${output}, sensor=${sensor},
        provider=${provider}, store=${store}, store_key=${store_key}, on_error=${on_error})

documentation: |-
  Judges each window: benign, a kind of jammer, unknown or no_data.

  Input: windows from the Window Synchronizer.
  Output verdicts: a dict for each window, with its label, confidence, model and the jammer's measurements.
  Output verdicts_json: the same, as the bytes of a line of JSON. Use it for PhyGuard's own blocks, since
  GNU Radio never frees the strings of a dict.
  Output health: a dict when one of the sensor's own problems begins or ends.
  Output alerts: a verdict on the short stretch after a sudden change, for the Event Tracker.

  Model: an ONNX file from phyguard train; empty for the one that is shipped.
  Site Profile: a file from phyguard site. With it, weak and full-band jammers are found too.
  Verdict Log: JSON Lines to append verdicts to; - for standard output.
  Model Store: a fleet node's folder. Each signed release that arrives there takes over between two
  windows, and the last good one loads at the start. Until there is one, Model runs.
  Pinned Key: the public key that releases must be signed with; empty for signing.pub in the node's folder.
  Sensor Name: names this sensor in verdicts. Live, it defaults to the host's name.
  Provider: what runs the model.

file_format: 1
