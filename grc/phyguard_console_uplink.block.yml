id: phyguard_console_uplink
label: Console Uplink
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: bundle, label: Node Bundle, dtype: file_open, default: ''}
- {id: broker, label: Broker, dtype: string, default: '', hide: "${ 'part' if bundle else 'none' }"}
- {id: sensor, label: Sensor Name, dtype: string, default: '', hide: part}
- {id: state, label: State Folder, dtype: string, default: '', hide: part}
- {id: keep_mb, label: Kept Windows (MB), dtype: real, default: '500', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: message, id: verdicts}
- {domain: message, id: events}
- {domain: message, id: health, optional: true}

asserts:
- ${ keep_mb > 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.console_uplink(bundle=${bundle}, broker=${broker}, sensor=${sensor}, state=${state},
        keep_mb=${keep_mb}, on_error=${on_error})

documentation: |-
  Makes this flowgraph a sensor of a site's console, over MQTT. It never waits for the network.

  Input verdicts: straight from one detector's verdicts_json or verdicts. That detector also gives the waterfall,
  and applies the operator's feedback.
  Input events: from the Event Tracker.
  Input health: from the detector, and from any other block that has such a port.

  Node Bundle: from phyguard fleet add-node. Without one, it only publishes, for other programs.
  Broker: your own, as mqtt://HOST or mqtts://USER:PASSWORD@HOST; empty for the console's.
  Sensor Name: where there is no bundle; empty for the host's.
  State Folder: where events wait and windows are kept; empty for one in the classifier's Model Store, or else
  in your home.
  Kept Windows: beyond this size, the oldest windows are deleted.

file_format: 1
