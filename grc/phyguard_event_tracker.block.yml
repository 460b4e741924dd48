id: phyguard_event_tracker
label: Event Tracker
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: path, label: Log File, dtype: file_save, default: ''}
- {id: release_s, label: Release (s), dtype: real, default: '1.5'}
- {id: confirm_s, label: 'Jamming: Confirm (s)', dtype: real, default: '0.1', hide: part}
- {id: change_s, label: 'Jamming: Change of Kind (s)', dtype: real, default: '1.0', hide: part}
- {id: confirm_count, label: 'Spoofing: Confirm (packets)', dtype: int, default: '5', hide: part}
- {id: among, label: 'Spoofing: Among (packets)', dtype: int, default: '32', hide: part}
- {id: release_count, label: 'Spoofing: Release (packets)', dtype: int, default: '50', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: message, id: verdicts}
- {domain: message, id: alerts, optional: true}

outputs:
- {domain: message, id: events, optional: true}
- {domain: message, id: events_json, optional: true}
- {domain: message, id: jammed, optional: true}
- {domain: message, id: link_jammed, optional: true}
- {domain: message, id: spoofed, optional: true}

asserts:
- ${ confirm_s >= 0 and release_s >= 0 and change_s > 0 }
- ${ 1 <= confirm_count <= among and release_count >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.event_tracker(path=${path}, confirm_s=${confirm_s}, release_s=${release_s},
        change_s=${change_s}, confirm_count=${confirm_count}, among=${among},
        release_count=${release_count}, on_error=${on_error})

documentation: |-
  Turns the verdicts of the FedJam Classifier or the GMM Spoof Detector into debounced events.

  Input verdicts: from either detector's verdicts_json or verdicts.
  Input alerts: from the FedJam Classifier. An alert that has lasted for Confirm starts an event at once.
  Output events: a start and an end dict for each event, with its kind, duration and measurements.
  Output events_json: the same, each as a PDU that holds a line of JSON.
  Output jammed, spoofed: a pair for Message Pair to Var. It is True from an event's start to its end.
  Output link_jammed: like jammed, but only while the jammer touches the classifier's Link Offset and Bandwidth.

  Log File: JSON Lines to append events to; - for standard output.
  Release: this long without an alarm ends an event.
  Jamming, Confirm: a disturbance shorter than this starts no event.
  Jamming, Change of Kind: another kind of jammer for this long ends one event and starts the next.
  Spoofing, Confirm and Among: this many spoofed packets among that many start an event.
  Spoofing, Release: this many genuine packets in a row end it.

file_format: 1
