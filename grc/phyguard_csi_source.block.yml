id: phyguard_csi_source
label: CSI Source
category: '[PhyGuard]'
flags: [python, throttle]

parameters:
- {id: path, label: File or Folder, dtype: file_open}
- {id: antennas, label: Antennas, dtype: int, default: '64'}
- {id: subcarriers, label: Subcarriers, dtype: int, default: '100'}
- {id: tracks, label: Tracks, dtype: string, default: '', hide: part}
- {id: address, label: Transmitter Address, dtype: string, default: '', hide: part}
- {id: rate, label: Snapshots per Second, dtype: real, default: '0'}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

outputs:
- {domain: stream, dtype: complex, vlen: '${ antennas * subcarriers }'}

asserts:
- ${ antennas >= 1 and subcarriers >= 1 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.csi_source(path=${path}, tracks=${tracks}, rate=${rate}, antennas=${antennas},
        subcarriers=${subcarriers}, on_error=${on_error}, address=${address})

documentation: |-
  Replays channel snapshots from a PhyGuard .npz, an unfinished .partial, an Intel 5300 .dat (3 x 30),
  an Atheros .dat, an ESP32 .csv, a Nexmon .pcap, a PicoScenes .csi, a FeitCSI log or
  a KU Leuven folder (64 x 100).

  Output: a vector of antennas x subcarriers for each snapshot.

  Tracks: of a KU Leuven folder, such as 65 or 1-50; empty for all.
  Transmitter Address: one or several, with commas, from a card's log; empty for the busiest.
  Snapshots per Second: 0 for as fast as the next block reads them.

file_format: 1
