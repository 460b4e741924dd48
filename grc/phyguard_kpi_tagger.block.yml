id: phyguard_kpi_tagger
label: KPI Tagger
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: path, label: KPI Log, dtype: file_open, default: '', hide: "${ 'none' if path else 'part' }"}
- {id: columns, label: Column Names, dtype: raw, default: None, hide: part}
- {id: station, label: Station, dtype: string, default: '', hide: part}
- {id: interval_s, label: Row Interval (s), dtype: real, default: '0', hide: part}
- {id: own_kpis, label: Own KPIs, dtype: string, default: '', hide: "${ 'none' if own_kpis else 'part' }"}
- {id: number_kpi, label: Bare Number Is, dtype: string, default: snr_db, hide: part}
- {id: max_wait_s, label: Wait for KPIs (s), dtype: real, default: '0.05'}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, label: rows, dtype: byte, vlen: 13312}
- {domain: message, id: kpi, optional: true}
- {domain: message, id: snr, optional: true}
- {domain: message, id: crc_ok, optional: true}
- {domain: message, id: crc_fail, optional: true}

outputs:
- {domain: stream, label: rows, dtype: byte, vlen: 13312}
- {domain: message, id: done, optional: true}

asserts:
- ${ 0 <= max_wait_s <= 0.9 }

templates:
  imports: from gnuradio import phyguard
  make: |-
    phyguard.kpi_tagger(path=${path}, columns=${columns}, station=${station},
        max_wait_s=${max_wait_s}, on_error=${on_error}, interval_s=${interval_s},
        own_kpis=${own_kpis}, number_kpi=${number_kpi})

documentation: |-
  Attaches link KPIs to the spectrogram rows with the same time, as stream tags. With no KPIs, the spectrogram is judged alone.

  Input rows: from the Waterfall.
  Input kpi: dicts such as {'time': 1767225600.5, 'snr_db': 21.0}. Time is in epoch seconds; without it, now.
  It also takes a PDU's metadata, a pair such as (snr_db . 21.0), or a bare number. Live, more than 5,000 a
  second are dropped and counted.
  Input snr: numbers in dB, as from the MPSK SNR Estimator Probe.
  Input crc_ok, crc_fail: any message counts as a packet. They give packet_loss and rx_packets_per_s.
  Output rows: the same rows, with kpi tags.
  Output done: a message when the stream ends, to stop a source of your own.

  KPI Log: a CSV or JSON Lines file to replay beside a recording. It is matched by time, at any speed.
  Column Names: the KPI for each column of the log that has another name, as in {'SINR': 'snr_db'}.
  Station: whose rows to use, where the log has several stations.
  Row Interval: the time between the rows of a log that has no times.
  Own KPIs: up to eight more names, such as ber, evm. A rise is harmful; write goodput:- if a fall is.
  Bare Number Is: the KPI that a number with no name gives on port kpi.
  Wait for KPIs: how long live rows wait for their KPI samples. Samples that come later are counted.

file_format: 1
