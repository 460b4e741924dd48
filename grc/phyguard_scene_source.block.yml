id: phyguard_scene_source
label: Scene Source
category: '[PhyGuard]'
flags: [python, throttle]

parameters:
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: center_freq, label: Centre Frequency, dtype: real, default: '2.437e9'}
- id: channel
  label: Traffic
  dtype: string
  default: lte_fdd
  options: [wifi, lte_fdd, lte_tdd, nr_fdd, nr_tdd, bluetooth, narrowband, remote, lora, single_carrier, idle]
- id: jammer
  label: Jammer
  dtype: string
  default: none
  options: [none, single_tone, pulse, wideband, sweep, comb, short_pulse, long_pulse, barrage, modulated, wide_sweep, random_bursts]
- {id: level_db, label: Jammer Level (dB), dtype: real, default: '10.0'}
- {id: jammed_freq, label: Jammed Channel, dtype: real, default: '0', hide: "${ 'none' if jammed_freq else 'part' }"}
- {id: seed, label: Seed, dtype: int, default: '0', hide: part}
- {id: paced, label: Paced, dtype: bool, default: 'True', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- {id: duration_s, label: Duration (s), dtype: real, default: '0', hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

outputs:
- {domain: stream, dtype: complex}
- {domain: message, id: kpi, optional: true}

asserts:
- ${ 32e3 <= samp_rate <= 250e6 }
- ${ seed >= 0 and duration_s >= 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.scene_source(samp_rate=${samp_rate}, center_freq=${center_freq}, channel=${channel},
        jammer=${jammer}, level_db=${level_db}, seed=${seed}, paced=${paced},
        duration_s=${duration_s}, on_error=${on_error}, jammed_freq=${jammed_freq})
  callbacks:
  - set_jammer(${jammer}, ${level_db})
  - set_jammed_freq(${jammed_freq})

documentation: |-
  Simulated signals in place of a radio, with a jammer that can be switched while running. It transmits nothing.

  Output: complex samples with the tags of a USRP Source. DC lies at the centre.
  Output kpi: the KPIs of a link in the same scene, for the KPI Tagger. They are sent only when paced.

  Sample Rate, Centre Frequency: of the simulated radio. A Scanner can retune it, and each frequency has its own scene.
  Traffic: the benign signal.
  Jammer: one fixed example of that kind. The help of phyguard simulate describes the kinds.
  Jammer Level: its power while on, over the background's total power.
  Jammed Channel: in a scan, the centre of the only channel on which the jammer is heard; 0 for all.
  Seed: each seed is another site and receiver.
  Paced: deliver samples in real time.
  Duration: stop after this long; 0 for no limit.

file_format: 1
