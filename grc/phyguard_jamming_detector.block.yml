id: phyguard_jamming_detector
label: Jamming Detector
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: samp_rate, label: Sample Rate, dtype: real, default: samp_rate}
- {id: center_freq, label: Centre Frequency, dtype: real, default: '0', hide: "${ 'none' if center_freq else 'part' }"}
- {id: gain_db, label: Gain (dB), dtype: raw, default: None, hide: "${ 'none' if gain_db is not None else 'part' }"}
- {id: dc_offset_hz, label: LO Offset, dtype: real, default: '0', hide: "${ 'none' if dc_offset_hz else 'part' }"}
- {id: link_offset_hz, label: Link Offset, dtype: real, default: '0', hide: "${ 'none' if link_bandwidth_hz else 'part' }"}
- {id: link_bandwidth_hz, label: Link Bandwidth, dtype: real, default: '0', hide: "${ 'none' if link_bandwidth_hz else 'part' }"}
- {id: site, label: Site Profile, dtype: file_open, default: '', hide: "${ 'none' if site else 'part' }"}
- {id: save_as, label: Save Profile As, dtype: file_save, default: '', hide: "${ 'none' if save_as else 'part' }"}
- {id: accept, label: Accept Button, dtype: bool, default: 'False', hide: part}
- {id: save, label: Save Button, dtype: bool, default: 'False', hide: part}
- {id: output, label: Verdict Log, dtype: file_save, default: '', hide: "${ 'none' if output else 'part' }"}
- {id: events, label: Event Log, dtype: file_save, default: '', hide: "${ 'none' if events else 'part' }"}
- {id: rows, label: Rows Output, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], hide: part}
- {id: own_kpis, label: Own KPIs, dtype: string, default: '', category: KPIs, hide: "${ 'none' if own_kpis else 'part' }"}
- {id: number_kpi, label: Bare Number Is, dtype: string, default: snr_db, category: KPIs, hide: part}
- {id: stream_kpis, label: Float Inputs, dtype: string, default: '', category: KPIs, hide: "${ 'none' if stream_kpis else 'part' }"}
- {id: stream_kpi_rate, label: Float Input Rate, dtype: real, default: '0', category: KPIs, hide: part}
- {id: kpi_log, label: KPI Log, dtype: file_open, default: '', category: KPIs, hide: "${ 'none' if kpi_log else 'part' }"}
- {id: hop_s, label: Hop (s), dtype: real, default: '0', category: Detector, hide: part}
- {id: release_s, label: Release (s), dtype: real, default: '1.5', category: Detector, hide: part}
- {id: model, label: Model, dtype: file_open, default: '', category: Detector, hide: part}
- {id: store, label: Model Store, dtype: string, default: '', category: Detector, hide: part}
- {id: sensor, label: Sensor Name, dtype: string, default: '', category: Detector, hide: part}
- {id: background, label: Learn Background, dtype: bool, default: 'True', options: ['True', 'False'], option_labels: ['Yes', 'No'], category: Detector, hide: part}
- {id: keep_background, label: Background Folder, dtype: string, default: '', category: Detector, hide: part}
- {id: fft_size, label: FFT Size, dtype: int, default: '0', category: Detector, hide: part}
- {id: override_tags, label: Override Tags, dtype: bool, default: 'False', options: ['True', 'False'], option_labels: ['Yes', 'No'], category: Detector, hide: part}
- {id: full_scale, label: Full Scale, dtype: real, default: '1.0', category: Detector, hide: part}
- {id: live, label: Timing, dtype: enum, default: None, options: [None, 'True', 'False'], option_labels: [Auto, Live, Replay], category: Detector, hide: part}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  category: Detector
  hide: part

inputs:
- {domain: stream, dtype: complex}
- {domain: stream, label: float, dtype: float, multiplicity: "${ len(stream_kpis.replace(',', ' ').split()) }", hide: "${ not stream_kpis.strip() }"}
- {domain: message, id: kpi, optional: true}
- {domain: message, id: snr, optional: true}
- {domain: message, id: crc_ok, optional: true}
- {domain: message, id: crc_fail, optional: true}
- {domain: message, id: command, optional: true}

outputs:
- {domain: stream, label: rows, dtype: byte, vlen: 13312, hide: '${ not rows }'}
- {domain: message, id: jammed, optional: true}
- {domain: message, id: link_jammed, optional: true}
- {domain: message, id: verdicts, optional: true}
- {domain: message, id: events, optional: true}
- {domain: message, id: verdicts_json, optional: true}
- {domain: message, id: events_json, optional: true}
- {domain: message, id: health, optional: true}
- {domain: message, id: done, optional: true}

asserts:
- ${ 32e3 <= samp_rate <= 250e6 }
- ${ fft_size in (0, 256, 512, 1024) }
- ${ link_bandwidth_hz >= 0 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.jamming_detector(samp_rate=${samp_rate}, center_freq=${center_freq}, gain_db=${gain_db},
        dc_offset_hz=${dc_offset_hz}, link_offset_hz=${link_offset_hz},
        link_bandwidth_hz=${link_bandwidth_hz}, site=${site}, save_as=${save_as}, output=${output},
        events=${events}, rows=${rows}, own_kpis=${own_kpis}, number_kpi=${number_kpi},
        stream_kpis=${stream_kpis}, stream_kpi_rate=${stream_kpi_rate}, kpi_log=${kpi_log}, hop_s=${hop_s},
        release_s=${release_s}, model=${model}, store=${store}, sensor=${sensor}, background=${background},
        keep_background=${keep_background}, fft_size=${fft_size}, override_tags=${override_tags},
        full_scale=${full_scale}, live=${live}, on_error=${on_error})
  callbacks:
  - set_center_freq(${center_freq})
  - set_gain_db(${gain_db})
  - set_link(${link_offset_hz}, ${link_bandwidth_hz})
  - set_accept(${accept})
  - set_save(${save})

documentation: |-
  The whole jamming chain in one block. Connect samples and set Sample Rate; all else is optional.

  Input: complex samples at 32 kS/s to 250 MS/s.
  Input float: one for each name in Float Inputs.
  Input kpi: a dict, a PDU's metadata, a pair such as (snr_db . 21.0), or a bare number.
  Input snr: numbers in dB, as from the MPSK SNR Estimator Probe.
  Input crc_ok, crc_fail: any message counts as a packet. They give packet_loss and rx_packets_per_s.
  Input command: accept, save, link_offset_hz or link_bandwidth_hz, as for the FedJam Classifier.
  Output jammed: a pair for Message Pair to Var. It is True from an event's start to its end.
  Output link_jammed: the same, but only while the jammer touches your link.
  Output verdicts, events: dicts, for Message Debug, ZMQ message sinks and your own blocks.
  Output verdicts_json, events_json: PDUs that hold a line of JSON, for PDU blocks and PhyGuard's own.
  Output health: a dict when one of the sensor's own problems begins or ends.
  Output done: a message when the stream ends.
  Output rows: for a Jamming Display, with Rows Output.

  Centre Frequency, Gain, LO Offset: the radio's. Use its own variables, so that the detector learns of a change.
  Link Offset, Link Bandwidth: where your own link is, in Hz from the centre, and how wide; a bandwidth of 0
  for unknown. The detector then follows its hops with no alarm. Use the variable that tunes it.
  Site Profile: the learned background starts from it. Without one, it is learned in the first second.
  Accept Button: when it turns true, what is on the air during the next second becomes normal.
  Save Button: when it turns true, the background is written to Save Profile As.
  Verdict Log, Event Log: JSON Lines to append to; - for standard output.
  Own KPIs: up to eight more names, such as ber, evm. A rise is harmful; write goodput:- if a fall is.
  Float Inputs: a KPI's name for each float input, such as snr_db, evm.
  Float Input Rate: their values per second, in a flowgraph that runs faster than real time.
  Hop: from one verdict to the next; 0 for the window's length, 0.5 s.

  The other parameters are those of the Waterfall, KPI Tagger, FedJam Classifier and Event Tracker.

file_format: 1
