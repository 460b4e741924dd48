id: phyguard_room_source
label: Room Source
category: '[PhyGuard]'
flags: [python, throttle]

parameters:
- id: spoofer
  label: Spoofer
  dtype: string
  default: 'off'
  options: ['off', replace, interleave, cycle]
  option_labels: ['Off', Replaces the transmitter, Interleaves, Each in turn]
- {id: offset_m, label: Spoofer's Offset (m), dtype: real, default: '0.1'}
- {id: rate, label: Snapshots per Second, dtype: real, default: '50'}
- {id: paced, label: Paced, dtype: bool, default: 'True', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- {id: count, label: Snapshots, dtype: int, default: '0', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

outputs:
- {domain: stream, dtype: complex, vlen: 6400}

asserts:
- ${ rate > 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.room_source(spoofer=${spoofer}, offset_m=${offset_m}, rate=${rate}, paced=${paced},
        count=${count}, on_error=${on_error})
  callbacks:
  - set_spoofer(${spoofer})
  - set_offset_m(${offset_m})

documentation: |-
  A simulated transmitter that circles at 5 mm a snapshot in a room with reflections, heard by 64 antennas
  with a receiver's errors. Give builtin:room as the calibration and the model.

  Output: a vector of 64 x 100 for each snapshot.

  Spoofer: off, replace, interleave or cycle. It can be switched while running.
  Spoofer's Offset: how far it keeps from the transmitter.
  Snapshots: stop after this many; 0 for no limit.

file_format: 1
