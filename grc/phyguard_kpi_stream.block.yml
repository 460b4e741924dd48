id: phyguard_kpi_stream
label: KPI Stream
category: '[PhyGuard]'
flags: [python]

parameters:
- {id: kpi, label: KPI, dtype: string, default: snr_db}
- {id: rate, label: Rate, dtype: real, default: '0', hide: "${ 'none' if rate else 'part' }"}
- id: on_error
  label: On Error
  dtype: enum
  default: "'exit'"
  options: ["'exit'", "'continue'"]
  option_labels: [Stop the program, Let the rest run on]
  hide: part

inputs:
- {domain: stream, dtype: float}

outputs:
- {domain: message, id: kpi, optional: true}

asserts:
- ${ rate >= 0 }

templates:
  imports: from gnuradio import phyguard
  make: phyguard.kpi_stream(kpi=${kpi}, rate=${rate}, on_error=${on_error})

documentation: |-
  Feeds a float stream to a KPI Tagger as a KPI. The Jamming Detector has such inputs built in.

  Input: the KPI's values, at any rate. They are averaged, and those that are not finite are left out.
  Output kpi: for the KPI Tagger.

  KPI: its name, such as snr_db, or one of the KPI Tagger's Own KPIs.
  Rate: values per second, in a flowgraph that runs faster than real time. With 0, a value counts when it arrives.

file_format: 1
